import type { MigrationInterface } from 'typeorm';
import { CreateLog1767225600000 } from './1767225600000-create-log.js';
import { CreateLogWriter1767225601000 } from './1767225601000-create-log-writer.js';
import { CreateProjections1767225602000 } from './1767225602000-create-projections.js';
import { AddCursorsAndSessions1798502400000 } from './1798502400000-add-cursors-and-sessions.js';

/** TypeORM runs them in the order of the timestamps that end their names. */
export const migrations: (new () => MigrationInterface)[] = [
  CreateLog1767225600000,
  CreateLogWriter1767225601000,
  CreateProjections1767225602000,
  AddCursorsAndSessions1798502400000,
];
