import { openDatabase } from '../../infra/log/database.js';
import { createLogger } from '../../lib/logger.js';
import { print } from '../output/terminal.js';

export interface MigrateFlags {
  databaseUrl: string;
}

/** Opening a database migrates it. This lets a role that owns the tables do so for servers that do not. */
export async function migrate({ databaseUrl }: MigrateFlags): Promise<void> {
  await (await openDatabase({ url: databaseUrl }, createLogger('silent'))).close();
  print('The schema is up to date.');
}
