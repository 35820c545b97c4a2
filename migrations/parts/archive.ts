// These tables say where to find what the database no longer holds. A segment's id is the position of its `SegmentArchived`.
const TABLES = `
  CREATE TABLE archive_segments (
    id             bigint PRIMARY KEY,
    name           text NOT NULL,
    location       text NOT NULL,
    sha256         text NOT NULL,
    -- A segment of blobs has none of the rest.
    first_position bigint,
    last_position  bigint UNIQUE,
    first_time     timestamptz(3),
    last_time      timestamptz(3),
    -- Those of the events that were freed.
    types          text[] COLLATE "C" NOT NULL DEFAULT '{}',
    -- The streams that still needed some of its events, each with the first version of those.
    held           jsonb NOT NULL DEFAULT '{}'
  );

  CREATE TABLE archived_streams (
    stream        text COLLATE "C" NOT NULL,
    first_version integer NOT NULL,
    last_version  integer NOT NULL,
    segment       bigint NOT NULL,
    start         integer NOT NULL,
    length        integer NOT NULL,
    PRIMARY KEY (stream, last_version)
  );
  CREATE INDEX archived_streams_by_segment ON archived_streams (segment);

  CREATE TABLE archived_operations (
    id            text COLLATE "C" PRIMARY KEY,
    stream        text COLLATE "C" NOT NULL,
    first_version integer NOT NULL,
    last_version  integer NOT NULL,
    -- Those that it set out to write into.
    namespaces    text[] NOT NULL
  );
  CREATE INDEX archived_operations_by_namespace ON archived_operations USING gin (namespaces) WITH (fastupdate = off);

  -- The salt is the key to the blob's frame, and is nowhere in the segment.
  CREATE TABLE archived_blobs (
    digest  text COLLATE "C" PRIMARY KEY,
    size    integer NOT NULL,
    salt    bytea NOT NULL,
    segment bigint NOT NULL,
    start   integer NOT NULL,
    length  integer NOT NULL
  );
  CREATE INDEX archived_blobs_by_segment ON archived_blobs (segment);`;

// A redaction inserts a row without bytes. The size is kept for the relay, which erases so many chunks.
const REDACTING = `
  CREATE FUNCTION erase_archived_blob() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE
    archived integer;
  BEGIN
    DELETE FROM archived_blobs WHERE digest = NEW.digest RETURNING size INTO archived;
    NEW.size := coalesce(archived, NEW.size);
    RETURN NEW;
  END $$;
  CREATE TRIGGER erase_archived BEFORE INSERT ON blobs FOR EACH ROW WHEN (NEW.bytes IS NULL)
    EXECUTE FUNCTION erase_archived_blob();`;

// It is the user who signed in that counts: SET ROLE does not change that, and neither does SECURITY DEFINER.
const GUARDS = `
  CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    IF TG_OP = 'DELETE' AND session_user = 'synclog_archiver' THEN RETURN NULL; END IF;
    RAISE EXCEPTION 'the log is append-only: % on % is refused', TG_OP, TG_TABLE_NAME;
  END $$;

  CREATE VIEW segments_on_record AS
  SELECT position AS id, data FROM events AS archived
  WHERE type = 'SegmentArchived' AND stream = 'system' AND text_member(data, 'segment') NOT IN (
    SELECT text_member(data, 'segment') FROM events WHERE type = 'ArchiveFailed' AND stream = 'system');

  -- What stays is what rights, the timeline and the watcher look up by SQL. So does any type that is not named here.
  CREATE FUNCTION may_be_freed(stream text, type text, operation text) RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN starts_with(stream, 'application/') AND (
    type IN ('RefreshRequested', 'RevisionObserved', 'RevisionFailed', 'ManifestsRendered', 'RenderFailed',
             'ResourcesCompared', 'ResourceChanged', 'OrphansObserved', 'ClusterUnreachable', 'ConditionSet',
             'ConditionCleared', 'DependenciesObserved')
    OR operation IS NOT NULL AND type NOT IN ('StatusChanged', 'RollbackTriggered', 'CausesObserved', 'ApplicationPruned'));

  CREATE FUNCTION refuse_unarchived() RETURNS trigger LANGUAGE plpgsql AS $$
  DECLARE
    span record;
  BEGIN
    SELECT min(position) AS low, max(position) AS high, bool_and(may_be_freed(stream, type, operation)) AS allowed
    INTO span FROM freed;
    IF span.low IS NULL OR span.allowed AND EXISTS (
      SELECT FROM segments_on_record
      WHERE (data#>>'{events,first}')::bigint <= span.low AND (data#>>'{events,last}')::bigint >= span.high)
    THEN RETURN NULL; END IF;
    RAISE EXCEPTION 'the log is append-only: no segment on record frees the events from % to %', span.low, span.high;
  END $$;
  CREATE TRIGGER archived_only AFTER DELETE ON events REFERENCING OLD TABLE AS freed
    FOR EACH STATEMENT WHEN (session_user = 'synclog_archiver') EXECUTE FUNCTION refuse_unarchived();`;

// They run with the owner's rights, so the archiver's role needs none: it can neither read the log nor append to it.
const FREEING = `
  CREATE FUNCTION enter_segment(segment_id bigint) RETURNS json LANGUAGE plpgsql AS $$
  DECLARE
    recorded json;
  BEGIN
    IF session_user <> 'synclog_archiver' THEN
      RAISE EXCEPTION 'the log is append-only: only the role synclog_archiver may free it';
    END IF;
    SELECT data INTO recorded FROM segments_on_record WHERE id = segment_id;
    IF NOT FOUND THEN RAISE EXCEPTION 'the log is append-only: no segment is on record at position %', segment_id; END IF;
    INSERT INTO archive_segments (id, name, location, sha256, first_position, last_position, first_time, last_time)
    VALUES (segment_id, recorded->>'segment', recorded->>'location', recorded->>'sha256',
            (recorded#>>'{events,first}')::bigint, (recorded#>>'{events,last}')::bigint,
            (recorded#>>'{events,since}')::timestamptz, (recorded#>>'{events,until}')::timestamptz)
    ON CONFLICT (id) DO NOTHING;
    RETURN recorded;
  END $$;

  CREATE FUNCTION free_events(segment_id bigint, frames jsonb) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
  DECLARE
    recorded json := enter_segment(segment_id);
    low bigint := recorded#>>'{events,first}';
    high bigint := recorded#>>'{events,last}';
    freed_types text[];
    freed_count bigint;
  BEGIN
    WITH given AS (
      SELECT * FROM jsonb_to_recordset(frames)
      AS frame(stream text, first integer, last integer, start integer, length integer, "freeUntil" integer)
    ), gone AS (
      DELETE FROM events USING given
      WHERE position BETWEEN low AND high AND events.stream = given.stream COLLATE "C"
        AND version BETWEEN given.first AND least(given.last, given."freeUntil") AND may_be_freed(events.stream, type, operation)
      RETURNING events.stream, version, type, operation,
        CASE WHEN type IN ('ApplyStarted', 'PruneStarted', 'NamespaceApplyStarted') THEN namespace_touched(data) END AS namespace
    ), of_streams AS (
      INSERT INTO archived_streams SELECT stream, first, last, segment_id, start, length FROM given
      WHERE stream IN (SELECT stream FROM gone) ON CONFLICT DO NOTHING
    ), of_operations AS (
      INSERT INTO archived_operations AS known
      SELECT operation, min(stream), min(version), max(version), array_remove(array_agg(DISTINCT namespace), NULL)
      FROM gone WHERE operation IS NOT NULL GROUP BY operation
      ON CONFLICT (id) DO UPDATE SET first_version = least(known.first_version, excluded.first_version),
        last_version = greatest(known.last_version, excluded.last_version),
        namespaces = ARRAY(SELECT DISTINCT unnest(known.namespaces || excluded.namespaces))
    )
    SELECT count(*), array_agg(DISTINCT type) INTO freed_count, freed_types FROM gone;

    UPDATE archive_segments SET types = ARRAY(SELECT DISTINCT unnest(types || freed_types)), held = (
      SELECT coalesce(jsonb_object_agg(stream, version), '{}') FROM (
        SELECT stream, min(version) AS version FROM events
        WHERE position BETWEEN low AND high AND may_be_freed(stream, type, operation) GROUP BY stream) AS remaining)
    WHERE id = segment_id;
    RETURN freed_count;
  END $$;

  -- A blob stays if a stream that names it has grown since it was examined: the new events may need it again.
  CREATE FUNCTION free_blobs(segment_id bigint, frames jsonb, examined jsonb) RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER AS $$
  DECLARE
    recorded json := enter_segment(segment_id);
    freed_count bigint;
  BEGIN
    IF recorded#>>'{blobs,digests}' IS DISTINCT FROM (
      SELECT encode(sha256(convert_to(coalesce(string_agg(frame->>'digest', ',' ORDER BY number), ''), 'UTF8')), 'hex')
      FROM jsonb_array_elements(frames) WITH ORDINALITY AS listed(frame, number))
    THEN RAISE EXCEPTION 'the log is append-only: these are not the blobs of segment %', recorded->>'segment'; END IF;

    PERFORM FROM log_head WHERE single FOR UPDATE;
    WITH gone AS (
      DELETE FROM blobs USING jsonb_to_recordset(frames) AS frame(digest text, start integer, length integer, unused boolean)
      WHERE blobs.digest = frame.digest COLLATE "C" AND unused AND bytes IS NOT NULL AND NOT EXISTS (
        SELECT FROM stream_blobs link JOIN streams USING (stream)
        WHERE link.digest = blobs.digest AND streams.version IS DISTINCT FROM (examined->>stream)::integer)
      RETURNING blobs.digest, size, salt, segment_id, start, length
    )
    INSERT INTO archived_blobs SELECT * FROM gone
    ON CONFLICT (digest) DO UPDATE SET segment = excluded.segment, start = excluded.start, length = excluded.length;
    GET DIAGNOSTICS freed_count = ROW_COUNT;
    RETURN freed_count;
  END $$;`;

// Otherwise a caller's own table could stand in for the record, or its own operator for a guard's comparison.
const SEARCH_PATHS = `
  DO $$
  DECLARE
    name text;
  BEGIN
    FOREACH name IN ARRAY ARRAY['free_events', 'free_blobs', 'refuse_unarchived', 'refuse_change'] LOOP
      EXECUTE format('ALTER FUNCTION %I SET search_path = %I, pg_temp', name, current_schema());
    END LOOP;
  END $$`;

export const ARCHIVE = [TABLES, REDACTING, GUARDS, FREEING, SEARCH_PATHS].join('\n');

/** The tables stay if anything was archived, since they alone hold the keys to its blobs. */
export const DROP_ARCHIVE = `
  DO $$ BEGIN
    IF EXISTS (SELECT FROM archive_segments) THEN RAISE EXCEPTION 'part of the log is archived, which cannot be undone'; END IF;
  END $$;
  DROP FUNCTION free_blobs, free_events, enter_segment, refuse_unarchived, erase_archived_blob, may_be_freed CASCADE;
  DROP VIEW segments_on_record;
  DROP TABLE archive_segments, archived_streams, archived_operations, archived_blobs;
  CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    RAISE EXCEPTION 'the log is append-only: % on % is refused', TG_OP, TG_TABLE_NAME;
  END $$`;
