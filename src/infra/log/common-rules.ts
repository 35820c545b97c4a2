import { RULES_VERSION } from '../../domain/operation/rules.js';
import type { Database } from './database.js';

const RECHECK_MS = 2_000;

const SESSIONS = `
  SELECT DISTINCT application_name AS name FROM pg_stat_activity
  WHERE datname = current_database() AND application_name ~ '^synclog(/[0-9]{1,4})?$'`;

/** During a rolling upgrade, any process may take over any operation. So new ones begin under rules that all of them know. */
export class CommonRules {
  private answer: { version: Promise<number>; atMs: number } | undefined;

  constructor(private readonly db: Database) {}

  version(): Promise<number> {
    if (this.db.embedded) return Promise.resolve(RULES_VERSION);
    if (!this.answer || performance.now() - this.answer.atMs > RECHECK_MS)
      this.answer = { version: this.ask(), atMs: performance.now() };
    return this.answer.version;
  }

  private async ask(): Promise<number> {
    const sessions = await this.db.query<{ name: string }>(SESSIONS);
    return Math.min(RULES_VERSION, ...sessions.map(({ name }) => Number(name.split('/')[1] ?? 1)));
  }
}
