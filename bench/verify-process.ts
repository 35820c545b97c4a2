// Verifies one log in a process of its own, and prints what that took. Its database and keys come on standard input.
import { readFileSync } from 'node:fs';
import { Keyring } from '../src/infra/keys/keyring.js';
import { openDatabase } from '../src/infra/log/database.js';
import { createStore } from '../src/infra/log/store.js';
import { createLogger } from '../src/lib/logger.js';
import { verifyLog } from '../src/services/audit/verify-log.js';
import { seconds } from './report.js';

export interface Verified {
  events: number;
  seconds: number;
  /** The most that a full collection left, with the buffers outside the heap. */
  liveBytes: number;
  residentBytes: number;
}

const { url, keys } = JSON.parse(readFileSync(0, 'utf8')) as { url: string; keys: string };
const logger = createLogger('silent');
const store = createStore(await openDatabase({ url }, logger), new Keyring(keys), logger);
const result: Verified = { events: 0, seconds: 0, liveBytes: 0, residentBytes: 0 };
const sample = (): void => {
  const started = performance.now();
  globalThis.gc?.();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  result.liveBytes = Math.max(result.liveBytes, heapUsed + arrayBuffers);
  // Collections must leave most of the time to the work.
  setTimeout(sample, Math.max(500, 10 * (performance.now() - started))).unref();
};
sample();
result.seconds = await seconds(async () => {
  const { events, problems } = await verifyLog(store);
  if (problems[0]) throw new Error(problems[0].message);
  result.events = events;
});
await store.db.close();
console.log(JSON.stringify({ ...result, residentBytes: process.resourceUsage().maxRSS * 1024 }));
