import { StaleKeysError } from '../../infra/keys/keyring.js';
import type { Follower } from '../../infra/log/event-log.js';
import { catchUpKeys, rotatesKeys } from '../../infra/log/keys-in-use.js';
import type { Store } from '../../infra/log/store.js';
import type { Logger } from '../../lib/logger.js';
import { KeyRotator } from './key-rotator.js';

/** Keeps a process on the keys that the log names. While it lacks them, it reads its keys again every two seconds. */
export async function followKeys(store: Store, logger: Logger): Promise<Follower> {
  const { keyring, log } = store;
  const head = await log.head();
  await catchUpKeys(store);
  if (await new KeyRotator(store, 'synclog').recordMissedRotations())
    logger.warn({ generation: keyring.generation }, 'The keys were newer than the log, which now uses them too');
  return log.follow(head, async (events) => {
    if (!events.some(rotatesKeys)) return;
    const known = keyring.problem;
    await catchUpKeys(store).catch((error: unknown) => {
      if (error instanceof StaleKeysError && error.message !== known) logger.error(error.message);
      throw error;
    });
    logger.info({ generation: keyring.generation }, 'Took up the new keys');
  });
}
