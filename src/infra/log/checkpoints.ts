import { hash } from 'node:crypto';
import { z } from 'zod';
import { HandOver } from '../../domain/events/keys.js';
import { textAt } from '../../lib/json.js';
import { withArchived } from './archive/queries.js';
import type { Queryable } from './database.js';
import { Hash, parseAs } from './envelope-schema.js';
import { ZERO_HASH } from './hash.js';
import { catchUpKeys } from './keys-in-use.js';
import { readHead } from './read-events.js';
import type { Store } from './store.js';
import { checkSignature, handOversOf, signedFields, signStatement, trustOf } from './signing.js';

const HASHES_PER_READ = 5000;

export const Checkpoint = z.strictObject({
  kind: z.literal('checkpoint'),
  log: z.string(),
  position: z.int().positive(),
  runningHash: Hash.describe('Covers the hash of every event up to `position`, in order'),
  time: z.string(),
  handOvers: z.array(HandOver).optional(),
  ...signedFields,
});
export type Checkpoint = z.infer<typeof Checkpoint>;

export function parseCheckpoint(text: string): Checkpoint {
  const checkpoint = parseAs(Checkpoint, text);
  if (!checkpoint) throw new Error('This is not a checkpoint, as `synclog checkpoint` writes them.');
  return checkpoint;
}

/** The running hash begins as 64 zeros. */
export function extendRunningHash(running: string, eventHash: string): string {
  return hash('sha256', `${running}:${eventHash}`);
}

/** The log or its last checkpoint has been tampered with, so no new checkpoint is signed. */
export class DamagedLogError extends Error {
  constructor(problem: string) {
    super(`${problem}. Run \`synclog verify\`.`);
  }
}

/** The last one made. Its signature is unchecked, and `checkpoint` is undefined if the row holds none. */
export async function storedCheckpoint(
  db: Queryable,
): Promise<{ position: number; checkpoint?: Checkpoint } | undefined> {
  const [row] = await db.query<{ position: number; text: string }>(
    'SELECT position, checkpoint::text AS text FROM checkpoints ORDER BY position DESC LIMIT 1',
  );
  return row && { position: row.position, checkpoint: parseAs(Checkpoint, row.text) };
}

/**
 * A signed statement of the log as it is now. It extends the last one, so it reads only the events since, and a
 * rewrite of earlier events is not signed afresh but fails against it.
 */
export async function latestCheckpoint({ db, log, keyring }: Store): Promise<Checkpoint> {
  const stored = await storedCheckpoint(db);
  const last = stored?.checkpoint;
  if (stored && !last)
    throw new DamagedLogError(`The stored checkpoint of position ${stored.position} has been edited`);
  const head = await readHead(db);
  await catchUpKeys({ db, keyring });
  if (last) {
    const signer = checkSignature(last, trustOf(keyring));
    if ('problem' in signer)
      throw new DamagedLogError(`The stored checkpoint of position ${stored.position} ${signer.problem}`);
    if (last.position > head) throw new DamagedLogError(`The log ends at position ${head}, before its last checkpoint`);
    if (last.position === head) return last;
  }
  const [first] = await log.readAll({ after: 0, limit: 1 });
  if (!first) throw new Error('The log is empty.');
  const id = textAt(first.data, 'log');
  if (first.type !== 'LogCreated' || !id)
    throw new DamagedLogError('The event at position 1 is missing, or has been edited');

  const runningHash = await hashEvents(db, last?.runningHash ?? ZERO_HASH, last?.position ?? 0, head);
  const time = new Date().toISOString();
  const statement = { kind: 'checkpoint' as const, log: id, position: head, runningHash, time };
  const checkpoint = signStatement({ ...statement, ...handOversOf(keyring) }, keyring);
  await db.query(
    `WITH replaced AS (DELETE FROM checkpoints WHERE position < $1)
     INSERT INTO checkpoints (position, checkpoint) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
    [head, JSON.stringify(checkpoint)],
  );
  return checkpoint;
}

async function hashEvents(db: Queryable, start: string, after: number, head: number): Promise<string> {
  let running = start;
  for await (const hashes of readHashes(db, after, head)) running = hashes.reduce(extendRunningHash, running);
  return running;
}

/** Those of the events past a position, in order, a page at a time. */
export async function* readHashes(db: Queryable, after: number, head: number): AsyncGenerator<string[]> {
  for (let from = after; from < head; from += HASHES_PER_READ) {
    const until = Math.min(from + HASHES_PER_READ, head);
    const stored = await db.query<{ position: number; hash: string }>(
      'SELECT position, hash FROM events WHERE position > $1 AND position <= $2 ORDER BY position',
      [from, until],
    );
    const isWhole = stored.length === until - from;
    const rows = isWhole ? stored : await withArchived(db, stored, { after: from, until }, (events) => events);
    if (rows.length < until - from) {
      const present = rows.filter(({ position }, index) => position === from + index + 1).length;
      throw new DamagedLogError(`The log has a gap at position ${from + present + 1}`);
    }
    yield rows.map((row) => row.hash);
  }
}
