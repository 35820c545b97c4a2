import type { Resealed } from '../../domain/events/keys.js';
import type { Store } from './store.js';

/** A value may have megabytes. */
const ROWS_PER_READ = 32;

/** Its rows are found by `key`, and what is in `column` was sealed under `context`. All three are SQL. */
export interface SealedTable {
  name: string;
  key: [string, string];
  column: string;
  context: string;
}

interface Row {
  key: [string, string];
  context: string;
  sealed: Uint8Array;
}

/** Seals a table's rows under the keys in use. A row that changes meanwhile is left to its writer. */
export async function reseal(
  { db, keyring }: Pick<Store, 'db' | 'keyring'>,
  { name, key: [major, minor], column, context }: SealedTable,
): Promise<{ resealed: number } & Pick<Resealed, 'unreadable'>> {
  const read = `
    SELECT json_build_array(${major}, ${minor}) AS key, ${context} AS context, ${column} AS sealed FROM ${name}
    WHERE (${major}, ${minor}) > ($1, $2) ORDER BY ${major}, ${minor} LIMIT ${ROWS_PER_READ}`;
  const write = `UPDATE ${name} SET ${column} = $4 WHERE ${major} = $1 AND ${minor} = $2 AND ${column} = $3 RETURNING 1`;
  const counts = { resealed: 0, unreadable: 0 };
  for (let after: Row['key'] | undefined = ['', '']; after;) {
    const rows: Row[] = await db.query<Row>(read, after);
    for (const row of rows) {
      const opened = keyring.tryUnseal(row.sealed, row.context);
      if (!opened) counts.unreadable++;
      if (!opened || opened.generation >= keyring.generation) continue;
      // One row at a time, since two locks could deadlock with an append's.
      const sealed = keyring.seal(opened.plain, row.context);
      counts.resealed += (await db.query(write, [...row.key, row.sealed, sealed])).length;
    }
    after = rows.at(-1)?.key;
  }
  return counts;
}
