import type { MigrationInterface, QueryRunner } from 'typeorm';

const CURSORS = `
  CREATE TABLE cursors (
    name     text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL
  )`;

const PASSES_FENCE = `
  CREATE OR REPLACE FUNCTION passes_fence(fence jsonb, tip streams, head bigint) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    IF fence ? 'epoch' THEN RETURN (fence->>'epoch')::bigint = tip.epoch; END IF;
    IF fence ? 'head' THEN RETURN (fence->>'head')::bigint = head; END IF;
    IF fence ? 'version' THEN RETURN (fence->>'version')::integer = tip.version; END IF;
    -- The lock makes a takeover wait for this commit, so that the next holder reads all that this one wrote.
    PERFORM FROM leases WHERE name = fence#>>'{lease,name}' AND term = (fence#>>'{lease,term}')::bigint FOR SHARE;
    RETURN FOUND;
  END $$`;

export class AddCursorsAndVersionFence1798502400000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    for (const statement of [CURSORS, PASSES_FENCE]) await runner.query(statement);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE cursors');
  }
}
