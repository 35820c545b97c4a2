import type { MigrationInterface, QueryRunner } from 'typeorm';
import { DROP_SNAPSHOTS, EARLIER_SNAPSHOTS, PROJECTION_SNAPSHOTS } from './parts/snapshots.js';
import { ARCHIVE, DROP_ARCHIVE } from './parts/archive.js';
import { DROP_WATCHERS, WATCHERS } from './parts/watchers.js';

const CURSORS = `
  CREATE TABLE cursors (
    name     text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL
  )`;

const LOANS = `
  CREATE TABLE loans (
    stream     text COLLATE "C" PRIMARY KEY,
    borrower   text,
    expires_at timestamptz NOT NULL
  )`;

const SESSIONS = `
  CREATE TABLE sessions (
    id               text COLLATE "C" PRIMARY KEY,
    person           text COLLATE "C" NOT NULL,
    state            bytea NOT NULL,
    version          integer NOT NULL DEFAULT 0,
    expires_at       timestamptz NOT NULL,
    refreshing_until timestamptz NOT NULL DEFAULT '-infinity'
  );
  CREATE INDEX sessions_by_person ON sessions (person);

  CREATE TABLE signed_out_tokens (
    digest     text COLLATE "C" PRIMARY KEY,
    expires_at timestamptz NOT NULL
  );

  CREATE TABLE sign_in_failures (
    digest  text COLLATE "C" PRIMARY KEY,
    count   integer NOT NULL,
    last_at timestamptz NOT NULL
  )`;

const PASSES_FENCE = `
  CREATE OR REPLACE FUNCTION passes_fence(fence jsonb, tip streams, head bigint) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    IF (fence->>'version')::integer <> tip.version THEN RETURN false; END IF;
    IF fence ? 'epoch' THEN RETURN (fence->>'epoch')::bigint = tip.epoch; END IF;
    IF fence ? 'head' THEN RETURN (fence->>'head')::bigint = head; END IF;
    IF fence ? 'version' THEN RETURN true; END IF;
    -- The lock makes a takeover wait for this commit, so that the next holder reads all that this one wrote.
    IF fence ? 'shard' THEN
      PERFORM FROM shards WHERE name = fence#>>'{shard,name}' AND term = (fence#>>'{shard,term}')::bigint FOR SHARE;
      IF NOT FOUND THEN RETURN false; END IF;
    END IF;
    PERFORM FROM leases WHERE name = fence#>>'{lease,name}' AND term = (fence#>>'{lease,term}')::bigint FOR SHARE;
    RETURN FOUND;
  END $$`;

const NOTICES = `
  CREATE INDEX events_by_notice ON events (((data ->> 'notice') COLLATE "C")) WHERE starts_with(stream, 'outbox/');
  CREATE INDEX notices_by_cause ON events ((data -> 'cause' ->> 'stream'), position) WHERE type = 'NoticeQueued'`;

// Data is canonical JSON, in which a quote inside a string is escaped. So a member can be cut out of the text, which is
// quicker than parsing it, and cannot fail on a NUL or on a row that was edited.
const INVESTIGATING = `
  CREATE FUNCTION text_member(data json, name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN split_part(split_part(data::text, '"' || name || '":"', 2), '"', 1);

  CREATE FUNCTION namespace_touched(data json) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN left(text_member(data, CASE WHEN strpos(data::text, '"resource":{"group":"","kind":"Namespace",') > 0
                                     THEN 'name' ELSE 'namespace' END), 63);

  CREATE INDEX writes_by_namespace ON events (namespace_touched(data), operation)
    WHERE type IN ('ApplyStarted', 'PruneStarted', 'NamespaceApplyStarted');
  CREATE INDEX states_by_stream ON events (stream, type, version)
    WHERE type IN ('StatusChanged', 'ApplicationObserved', 'ApplicationRemoved');
  CREATE INDEX timeline_by_time ON events (time, position)
    WHERE type IN ('StatusChanged', 'ResourceEdited', 'DriftDetected', 'ApplicationObserved', 'ApplicationRemoved',
                   'ApplicationPaused', 'ApplicationResumed', 'RollbackTriggered')`;

export class AddCursorsAndSessions1798502400000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [...WATCHERS, LOANS]) await runner.query(statement);
    for (const statement of [CURSORS, SESSIONS, PASSES_FENCE, NOTICES, INVESTIGATING]) await runner.query(statement);
    for (const statement of [EARLIER_SNAPSHOTS, PROJECTION_SNAPSHOTS]) await runner.query(statement);
    await runner.query(ARCHIVE);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(DROP_SNAPSHOTS);
    await runner.query(DROP_ARCHIVE);
    await runner.query(DROP_WATCHERS);
    await runner.query('DROP TABLE loans');
    await runner.query('DROP INDEX events_by_notice, notices_by_cause');
    await runner.query('DROP INDEX writes_by_namespace, states_by_stream, timeline_by_time');
    await runner.query('DROP FUNCTION namespace_touched, text_member');
    await runner.query('DROP TABLE cursors, sessions, signed_out_tokens, sign_in_failures');
  }
}
