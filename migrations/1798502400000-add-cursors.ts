import type { MigrationInterface, QueryRunner } from 'typeorm';

const CURSORS = `
  CREATE TABLE cursors (
    name     text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL
  )`;

export class AddCursors1798502400000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(CURSORS);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE cursors');
  }
}
