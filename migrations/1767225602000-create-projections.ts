import type { MigrationInterface, QueryRunner } from 'typeorm';

const TABLES = `
  CREATE TABLE operations (
    id            text COLLATE "C" PRIMARY KEY,
    position      bigint NOT NULL,
    stream        text COLLATE "C" NOT NULL,
    namespace     text COLLATE "C" NOT NULL,
    first_version integer NOT NULL,
    started_at    timestamptz(3) NOT NULL,
    finished_at   timestamptz(3),
    phase         text NOT NULL,
    attempts      integer NOT NULL,
    origin        text NOT NULL,
    trigger       text NOT NULL,
    dry_run       boolean NOT NULL,
    selective     boolean NOT NULL,
    health        text,
    lead_ms       bigint,
    recovery_ms   bigint,
    project       text COLLATE "C",
    cluster       text,
    cluster_name  text,
    actor         text NOT NULL,
    declared_by   text,
    reason        text,
    rollback_of   text,
    overrides     text[] NOT NULL,
    revisions     text[] NOT NULL,
    commit        jsonb,
    message       text NOT NULL,
    sources       text,
    manifests     text,
    plan          text,
    images        text[] NOT NULL,
    changed       jsonb NOT NULL,
    -- Apart from the whole list, so that a page of history never unpacks a sync of thousands of resources.
    first_changes jsonb NOT NULL,
    changes       jsonb NOT NULL,
    failed_on     jsonb NOT NULL,
    differing     integer[] NOT NULL,
    -- What the filters of the history look for, such as 'image:nginx'.
    terms         text[] COLLATE "C" NOT NULL
  );
  CREATE INDEX operations_by_time ON operations (started_at, position);
  CREATE INDEX operations_by_stream ON operations (stream, started_at, position);
  CREATE INDEX operations_by_namespace ON operations (namespace, started_at, position);
  CREATE INDEX operations_by_phase ON operations (phase, started_at, position) WHERE phase <> 'Succeeded';
  -- Every search reads the whole list of pending entries.
  CREATE INDEX operations_by_term ON operations USING gin (terms) WITH (gin_pending_list_limit = 256);

  CREATE TABLE drift (
    position  bigint PRIMARY KEY,
    stream    text COLLATE "C" NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    time      timestamptz(3) NOT NULL,
    resource  jsonb NOT NULL,
    deleted   boolean NOT NULL,
    fields    text[] NOT NULL,
    manager   text,
    terms     text[] COLLATE "C" NOT NULL
  );
  CREATE INDEX drift_by_stream ON drift (stream, position);
  CREATE INDEX drift_by_namespace ON drift (namespace, position);
  CREATE INDEX drift_by_time ON drift (time);
  CREATE INDEX drift_by_term ON drift USING gin (terms) WITH (gin_pending_list_limit = 256);

  -- What the projection carries from one operation of an application to the next.
  CREATE TABLE application_trends (
    stream text COLLATE "C" PRIMARY KEY,
    trend  jsonb NOT NULL
  ) WITH (fillfactor = 50);

  CREATE TABLE projection_progress (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    position bigint NOT NULL,
    -- Unlike the position it never comes round again, so a batch made before a rebuild cannot be written after it.
    batch    bigint NOT NULL
  );
  INSERT INTO projection_progress (position, batch) VALUES (0, 0);`;

// Each is one autocommitted call, so a process that freezes holds no lock.
const WRITERS = `
  CREATE FUNCTION write_projections(after_batch bigint, reached bigint, written jsonb) RETURNS boolean
  LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
  BEGIN
    UPDATE projection_progress SET position = reached, batch = batch + 1 WHERE single AND batch = after_batch;
    IF NOT FOUND THEN RETURN false; END IF;

    DELETE FROM operations WHERE id = ANY(ARRAY(SELECT jsonb_array_elements(written->'operations')->>'id'));
    INSERT INTO operations SELECT * FROM jsonb_populate_recordset(NULL::operations, written->'operations');
    INSERT INTO drift SELECT * FROM jsonb_populate_recordset(NULL::drift, written->'drift');
    INSERT INTO application_trends SELECT * FROM jsonb_each(written->'trends')
    ON CONFLICT (stream) DO UPDATE SET trend = excluded.trend;
    RETURN true;
  END $$;

  CREATE FUNCTION reset_projections() RETURNS void LANGUAGE sql AS $$
    UPDATE projection_progress SET position = 0, batch = batch + 1;
    DELETE FROM operations;
    DELETE FROM drift;
    DELETE FROM application_trends;
  $$;`;

// PostgreSQL cannot look into JSON that holds a NUL. Backslash pairs go first, so that only a real escape is replaced.
const VIEWS = String.raw`
  CREATE VIEW report_operations AS
  SELECT id, substr(stream, 13) AS application, project, cluster, phase, attempts, started_at, finished_at,
         finished_at - started_at AS duration, revisions[1] AS revision, revisions,
         commit->>'author' AS commit_author, commit->>'subject' AS commit_subject,
         (commit->>'time')::timestamptz AS committed_at, actor, declared_by, trigger, reason, overrides, origin,
         dry_run, selective, (changed->'created')::integer AS created, (changed->'configured')::integer AS configured,
         (changed->'pruned')::integer AS pruned, images, health, lead_ms * interval '1 ms' AS lead_time,
         recovery_ms * interval '1 ms' AS recovery_time, message
  FROM operations;

  CREATE VIEW report_changes AS
  SELECT id AS operation, substr(stream, 13) AS application, started_at, change->>'action' AS action,
         change#>>'{resource,group}' AS api_group, change#>>'{resource,kind}' AS kind,
         change#>>'{resource,namespace}' AS namespace, change#>>'{resource,name}' AS name
  FROM operations, jsonb_array_elements(changes) AS change;

  CREATE VIEW report_drift AS
  SELECT position, time, substr(stream, 13) AS application, resource->>'group' AS api_group, resource->>'kind' AS kind,
         resource->>'namespace' AS namespace, resource->>'name' AS name, deleted, fields, manager
  FROM drift;

  CREATE VIEW report_events AS
  SELECT position, time, stream, CASE WHEN starts_with(stream, 'application/') THEN substr(stream, 13) END AS application,
         version, type, operation, actor,
         replace(replace(data::text, E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd')::jsonb AS data
  FROM events;

  CREATE VIEW report_status AS
  SELECT position, time, application, data->>'sync' AS sync, data->>'health' AS health, data#>>'{revisions,0}' AS revision
  FROM report_events WHERE type = 'StatusChanged';

  CREATE VIEW report_edits AS
  SELECT position, time, stream, actor, ARRAY(SELECT jsonb_array_elements_text(data->'changed')) AS fields
  FROM report_events WHERE type IN ('ApplicationObserved', 'ProjectObserved');

  CREATE VIEW report_refusals AS
  SELECT position, time, actor, data->>'action' AS action, data->>'application' AS application,
         (data->'status')::integer AS status, data->>'reason' AS reason
  FROM report_events WHERE type = 'RequestRefused';`;

export class CreateProjections1767225602000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    for (const statements of [TABLES, WRITERS, VIEWS]) await runner.query(statements);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      DROP FUNCTION write_projections, reset_projections;
      DROP VIEW report_events CASCADE;
      DROP TABLE operations, drift, application_trends, projection_progress CASCADE`);
  }
}
