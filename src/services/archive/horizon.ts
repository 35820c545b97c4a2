import { archivedUntil } from '../../infra/log/archive/catalog.js';
import type { Queryable } from '../../infra/log/database.js';
import { readHead } from '../../infra/log/read-events.js';

// An event that a wrong clock has put in the future must not hold everything back until then.
const FIRST_NEWER = `
  SELECT min(position + 0) AS position FROM events
  WHERE time >= $1::timestamptz AND time <= $2::timestamptz + interval '1 day' AND position + 0 > $3`;

const SLOWEST_CURSOR = 'SELECT name, position FROM cursors ORDER BY position LIMIT 1';

export interface Horizon {
  /** The last position that may be archived. */
  position: number;
  /** The follower that has yet to read what comes next. */
  heldBy: string | null;
}

/** A named follower looks up the events around those that it is given, so nothing is taken from ahead of it. */
export async function findHorizon(db: Queryable, before: string): Promise<Horizon> {
  const head = await readHead(db);
  const [newer] = await db.query<{ position: number | null }>(FIRST_NEWER, [
    before,
    new Date().toISOString(),
    await archivedUntil(db),
  ]);
  const position = Math.min(head, (newer?.position ?? Infinity) - 1);
  const [cursor] = await db.query<{ name: string; position: number }>(SLOWEST_CURSOR);
  return cursor && cursor.position < position
    ? { position: cursor.position, heldBy: cursor.name }
    : { position, heldBy: null };
}
