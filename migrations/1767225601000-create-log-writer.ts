import type { MigrationInterface, QueryRunner } from 'typeorm';

const PASSES_FENCE = `
  CREATE FUNCTION passes_fence(fence jsonb, tip streams, head bigint) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    IF fence ? 'epoch' THEN RETURN (fence->>'epoch')::bigint = tip.epoch; END IF;
    IF fence ? 'head' THEN RETURN (fence->>'head')::bigint = head; END IF;
    -- The lock makes a takeover wait for this commit, so that the next holder reads all that this one wrote.
    PERFORM FROM leases WHERE name = fence#>>'{lease,name}' AND term = (fence#>>'{lease,term}')::bigint FOR SHARE;
    RETURN FOUND;
  END $$`;

const APPEND_TO_STREAM = `
  CREATE FUNCTION append_to_stream(entry jsonb, payload bytea, tip streams, head bigint) RETURNS bigint
  LANGUAGE plpgsql AS $$
  DECLARE
    e record;
    previous text;
  BEGIN
    IF entry ? 'blobs' THEN
      WITH given AS (
        SELECT * FROM jsonb_to_recordset(entry->'blobs') AS b(digest text, salt text, start integer, size integer)
      ), stored AS (
        INSERT INTO blobs (digest, size, salt, bytes)
        SELECT digest, size, decode(salt, 'hex'), substring(payload FROM start + 1 FOR size) FROM given
        ON CONFLICT DO NOTHING
      )
      INSERT INTO stream_blobs (digest, stream, position) SELECT digest, tip.stream, head + 1 FROM given
      ON CONFLICT DO NOTHING;
    END IF;

    IF entry ? 'sealed' THEN
      INSERT INTO sealed_values (stream, digest, version, ciphertext)
      SELECT tip.stream, digest, tip.version + 1, substring(payload FROM start + 1 FOR size)
      FROM jsonb_to_recordset(entry->'sealed') AS s(digest text, start integer, size integer)
      ON CONFLICT (stream, digest) DO UPDATE SET version = excluded.version, ciphertext = excluded.ciphertext;
    END IF;

    IF entry ? 'erase' THEN PERFORM erase_blob(entry->>'erase'); END IF;

    FOR e IN SELECT * FROM jsonb_to_recordset(entry->'events')
      AS given(type text, schema integer, time text, operation text, actor text, data text)
    LOOP
      head := head + 1;
      tip.version := tip.version + 1;
      previous := tip.hash;
      -- RFC 8785: the members are in order, data is canonical already, and to_json escapes text as the RFC does.
      tip.hash := encode(sha256(convert_to(format(
        '%s:%s:%s:{"actor":%s,"data":%s,"operation":%s,"schema":%s,"stream":%s,"time":%s,"type":%s}',
        previous, head, tip.version, to_json(e.actor), e.data, coalesce(to_json(e.operation), 'null'), e.schema,
        to_json(tip.stream), to_json(e.time), to_json(e.type)), 'UTF8')), 'hex');
      INSERT INTO events (position, stream, version, type, schema, time, operation, actor, data, previous_hash, hash)
      VALUES (head, tip.stream, tip.version, e.type, e.schema, e.time::timestamptz, e.operation, e.actor, e.data::json,
              previous, tip.hash);
    END LOOP;

    UPDATE streams
    SET version = tip.version, hash = tip.hash,
        wake_at = CASE WHEN (entry->'wake')::boolean THEN least(wake_at, now()) ELSE wake_at END
    WHERE stream = tip.stream;
    RETURN head;
  END $$`;

const ERASE_BLOB = `
  CREATE FUNCTION erase_blob(erased text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO blobs (digest, size) VALUES (erased, 0) ON CONFLICT (digest) DO UPDATE SET salt = NULL, bytes = NULL;
    DELETE FROM sealed_values WHERE digest = erased AND stream IN (SELECT stream FROM stream_blobs WHERE digest = erased);
    DELETE FROM snapshots WHERE stream IN (SELECT stream FROM stream_blobs WHERE digest = erased);
  $$`;

// Claims and rests go through here too: they share the appends' commit, and their one lock rules out deadlocks.
// A row of the result tells how things stood before its entry. It is kept short, since a result that a frozen caller
// does not read must fit in the socket's buffer, or the lock would stay held.
// Sequential scans are off because a plan made while a table was tiny would be kept as it grows.
const WRITE_LOG = `
  CREATE FUNCTION write_log(entries jsonb, payload bytea, writer text)
  RETURNS TABLE (accepted boolean, log_position bigint, stream_version integer, stream_hash text, stream_epoch bigint)
  LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
  DECLARE
    entry jsonb;
    tip streams;
    first_head bigint;
    head bigint;
  BEGIN
    SELECT position INTO STRICT first_head FROM log_head WHERE single FOR UPDATE;
    head := first_head;

    FOR entry IN SELECT jsonb_array_elements(entries) LOOP
      SELECT * INTO tip FROM streams WHERE stream = entry->>'stream';
      IF NOT FOUND THEN INSERT INTO streams (stream) VALUES (entry->>'stream') RETURNING * INTO tip; END IF;
      accepted := NOT entry ? 'fence' OR passes_fence(entry->'fence', tip, head);
      log_position := head;
      stream_version := tip.version;
      stream_hash := tip.hash;
      stream_epoch := tip.epoch;
      RETURN NEXT;
      CONTINUE WHEN NOT accepted;

      CASE entry->>'kind'
        WHEN 'append' THEN
          head := append_to_stream(entry, payload, tip, head);
        WHEN 'claim' THEN
          UPDATE streams SET epoch = epoch + 1 WHERE stream = tip.stream;
        WHEN 'rest' THEN
          UPDATE streams
          SET wake_at = CASE WHEN version > (entry->>'version')::integer THEN least(wake_at, now())
                             ELSE (entry->>'wakeAt')::timestamptz END
          WHERE stream = tip.stream;
      END CASE;
    END LOOP;

    IF head > first_head THEN
      UPDATE log_head SET position = head WHERE single;
      IF writer IS NOT NULL THEN PERFORM pg_notify('synclog_events', head || ' ' || writer); END IF;
    END IF;
  END $$`;

export class CreateLogWriter1767225601000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [PASSES_FENCE, ERASE_BLOB, APPEND_TO_STREAM, WRITE_LOG]) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION write_log, append_to_stream, erase_blob, passes_fence');
  }
}
