import { KeyIds } from '../../domain/events/keys.js';
import { textAt, valueAt } from '../../lib/json.js';
import type { Keyring } from '../keys/keyring.js';
import type { Queryable } from './database.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { ENVELOPE_COLUMNS } from './read-events.js';

const KEYS_IN_USE = `
  SELECT ${ENVELOPE_COLUMNS} FROM events WHERE type IN ('LogCreated', 'KeysRotated') ORDER BY position`;

interface Holder {
  db: Queryable;
  keyring: Keyring;
}

/**
 * Has the keyring use the keys that the log names last, and throws `StaleKeysError` if it cannot get them. Whoever signs
 * for a position calls this after reading that position, and so never signs for it with a key that was retired by then.
 */
export async function catchUpKeys({ db, keyring }: Holder): Promise<void> {
  // With one generation there is nothing to choose, and whether it is the log's was asked at the start.
  if (keyring.knownIds.length === 1 && (await readRotations(db)).length === 0) return;
  const events = await db.query<Envelope>(KEYS_IN_USE);
  const history = events.flatMap(({ position, time, data }) => {
    const keys = KeyIds.safeParse(valueAt(data, 'keys')).data;
    return keys ? [{ position, time, keys }] : [];
  });
  await keyring.adopt(textAt(events[0]?.data, 'log') ?? '', history);
}

/** Also opens what another process has sealed under keys that this one has not heard of yet. */
export async function unseal(holder: Holder, sealed: Uint8Array, context: string): Promise<Uint8Array> {
  const opened = holder.keyring.tryUnseal(sealed, context);
  if (opened) return opened.plain;
  await catchUpKeys(holder);
  return holder.keyring.unseal(sealed, context);
}

export function rotatesKeys({ type }: Pick<Envelope, 'type'>): boolean {
  return type === 'KeysRotated';
}

/** The generation that an event retired, if it did. */
export function retiredBy(event: Envelope): number | undefined {
  const generation = rotatesKeys(event) ? valueAt(event.data, 'generation') : undefined;
  return typeof generation === 'number' ? generation - 1 : undefined;
}

export function readRotations(db: Queryable): Promise<Envelope[]> {
  return db.query<Envelope>(`SELECT ${ENVELOPE_COLUMNS} FROM events WHERE type = 'KeysRotated'`);
}
