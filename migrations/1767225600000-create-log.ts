import type { MigrationInterface, QueryRunner } from 'typeorm';

const EVENTS = `
  CREATE TABLE events (
    position      bigint PRIMARY KEY,
    stream        text COLLATE "C" NOT NULL,
    version       integer NOT NULL,
    type          text COLLATE "C" NOT NULL,
    schema        integer NOT NULL,
    time          timestamptz(3) NOT NULL,
    operation     text COLLATE "C",
    actor         text NOT NULL,
    -- Not jsonb, which would rewrite the text that was hashed.
    data          json NOT NULL,
    previous_hash text NOT NULL,
    hash          text NOT NULL,
    UNIQUE (stream, version)
  );
  CREATE INDEX events_by_operation ON events (operation, position) WHERE operation IS NOT NULL;
  CREATE INDEX events_by_type ON events (type, position);
  -- Rows are laid down in the order of time, near enough, so this index costs next to nothing.
  CREATE INDEX events_by_time ON events USING brin (time) WITH (autosummarize = on);

  CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    RAISE EXCEPTION 'the log is append-only: % on % is refused', TG_OP, TG_TABLE_NAME;
  END $$;
  CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

  -- Its one row is the writers' lock. A sequence would leave gaps, and commit out of order.
  CREATE TABLE log_head (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    position bigint NOT NULL
  );
  INSERT INTO log_head (position) VALUES (0);

  CREATE TABLE streams (
    stream  text COLLATE "C" PRIMARY KEY,
    version integer NOT NULL DEFAULT 0,
    hash    text NOT NULL DEFAULT repeat('0', 64),
    epoch   bigint NOT NULL DEFAULT 0,
    wake_at timestamptz
  ) WITH (fillfactor = 50);
  CREATE INDEX streams_due ON streams (wake_at) WHERE wake_at IS NOT NULL;`;

const BLOBS = `
  -- A redacted blob keeps its row, without salt and bytes, so that it is never stored again.
  CREATE TABLE blobs (
    digest text COLLATE "C" PRIMARY KEY,
    size   integer NOT NULL,
    salt   bytea,
    bytes  bytea
  );

  CREATE TABLE stream_blobs (
    digest   text COLLATE "C" NOT NULL,
    stream   text COLLATE "C" NOT NULL,
    -- No earlier event of the stream names the blob.
    position bigint NOT NULL,
    PRIMARY KEY (digest, stream)
  );
  CREATE INDEX stream_blobs_by_position ON stream_blobs (position);`;

const OUTSIDE_THE_LOG = `
  CREATE TABLE sealed_values (
    stream     text COLLATE "C" NOT NULL,
    digest     text COLLATE "C" NOT NULL,
    version    integer NOT NULL,
    ciphertext bytea NOT NULL,
    PRIMARY KEY (stream, digest)
  );

  CREATE TABLE snapshots (
    stream  text COLLATE "C" PRIMARY KEY,
    format  integer NOT NULL,
    version integer NOT NULL,
    state   text NOT NULL
  );

  CREATE TABLE leases (
    name       text PRIMARY KEY,
    term       bigint NOT NULL DEFAULT 0,
    expires_at timestamptz NOT NULL DEFAULT '-infinity'
  );

  CREATE TABLE checkpoints (
    position   bigint PRIMARY KEY,
    checkpoint json NOT NULL
  );

  CREATE TABLE relay_progress (
    topic    text PRIMARY KEY,
    position bigint NOT NULL
  );`;

export class CreateLog1767225600000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    for (const statements of [EVENTS, BLOBS, OUTSIDE_THE_LOG]) await runner.query(statements);
  }

  down(): Promise<void> {
    return Promise.reject(new Error('The log is never dropped by a migration.'));
  }
}
