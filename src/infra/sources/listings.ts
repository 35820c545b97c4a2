import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../lib/json.js';
import type { Remote } from './credentials.js';

interface Listing<T> {
  beganAt: number;
  result: Promise<T>;
  predecessorEnded: Promise<void>;
}

/** How long a listing waits for the one before it, which may hang. Callers that come meanwhile share it. */
const GATHERING_MS = 1000;

/** The latest listing of each repository: its refs, chart versions or tags. */
export class Listings<T> {
  private readonly latest = new LRUCache<string, Listing<T>>({ max: 2000 });

  /** The outcome, good or bad, of a listing that began at or after `notBefore`, with the very same credentials. */
  get(remote: Remote, subject: string, notBefore: number, list: () => Promise<T>): Promise<T> {
    const key = fingerprint([remote.url, remote.grant, remote.credentials, subject]);
    const previous = this.latest.get(key);
    if (previous && previous.beganAt >= notBefore) return previous.result;
    const listing: Listing<T> = {
      beganAt: Infinity,
      predecessorEnded: ending(previous),
      result: turnAfter(previous).then(() => {
        listing.beganAt = Date.now();
        return list();
      }),
    };
    this.latest.set(key, listing);
    return listing.result;
  }
}

/** At most two listings of a repository run at once, so that one which hangs cannot fill its host's places. */
async function turnAfter(previous: Listing<unknown> | undefined): Promise<void> {
  if (!previous) return;
  await Promise.race([ending(previous), delay(GATHERING_MS, null, { ref: false })]);
  await previous.predecessorEnded;
}

async function ending(listing: Listing<unknown> | undefined): Promise<void> {
  await Promise.allSettled([listing?.result]);
}
