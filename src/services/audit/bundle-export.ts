import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { Envelope } from '../../domain/events/envelope.js';
import { canonicalJson } from '../../lib/json.js';
import { type Blob, readInPortions, sizeOfBlob } from '../../infra/log/blobs.js';
import { extendRunningHash, readHashes } from '../../infra/log/checkpoints.js';
import { ZERO_HASH } from '../../infra/log/hash.js';
import type { Queryable } from '../../infra/log/database.js';
import { readLogIdentity } from '../../infra/log/identity.js';
import { PAGE_SIZE } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import { catchUpKeys } from '../../infra/log/keys-in-use.js';
import type { SigningKey } from '../../infra/keys/keyring.js';
import type { Span } from '../../streams/projections/filters.js';
import {
  BUNDLE_FORMAT,
  BUNDLE_VERSIONS,
  type BundleHeader,
  type BundleRecord,
  type BundleSelection,
} from './bundle-format.js';
import { handOversOf, signStatement } from '../../infra/log/signing.js';
import { probeArchive, queryLog } from '../../infra/log/archive/queries.js';
import { groupBy } from '../../lib/group-by.js';

const QUOTED_DIGEST = /"(sha256:[0-9a-f]{64})"/g;
/** Escaping can make text six times as long, and a line must stay within what a reader accepts. */
const MAX_TEXT_BLOB_BYTES = 16 * 1024 * 1024;

export class UnknownOperationError extends Error {}

/** An unbroken run of a stream's events, so that its hashes chain. */
export interface Run {
  stream: string;
  first: number;
  last: number;
}

const RUN_OF_OPERATION = `
  SELECT stream, min(events.version) AS first, max(events.version) AS last, max(streams.version) AS tip,
         bool_or(type IN ('OperationSucceeded', 'OperationFailed')) AS ended
  FROM events JOIN streams USING (stream) WHERE operation = $1 GROUP BY stream ORDER BY min(position) LIMIT 1`;

// Times come from several clocks, so a run may hold events whose own time is just outside the range.
const RUNS_IN_TIME = `
  SELECT stream, min(version) AS first, max(version) AS last FROM events
  WHERE stream = ANY($1) AND time BETWEEN $2::timestamptz AND $3::timestamptz GROUP BY stream`;

const LINKED_BLOBS = `
  SELECT digest, coalesce(${sizeOfBlob('link.digest')}, 0) AS size FROM stream_blobs AS link
  WHERE stream = $1 AND digest = ANY($2)`;

/**
 * The lines of a bundle, made as they are read. A selection that cannot be exported is refused before the first one.
 * The caller has checked who may see the streams, and may `narrow` their runs.
 */
export async function exportBundle(
  store: Store,
  selection: BundleSelection,
  narrow = (runs: Run[]): Promise<Run[]> => Promise.resolve(runs),
  { hashes = false } = {},
): Promise<AsyncIterable<string>> {
  const identity = await readLogIdentity(store.log);
  if (!identity) throw new Error('The log is empty.');
  const { log, cluster, namespace } = identity;
  const runs = await narrow(await findRuns(store, selection));
  await catchUpKeys(store);
  const key = store.keyring.signingKey();
  const { plain, withHashes, withHandOvers } = BUNDLE_VERSIONS;
  const header: BundleHeader = {
    kind: 'header',
    format: BUNDLE_FORMAT,
    version: key.handOvers.length > 0 ? withHandOvers : hashes ? withHashes : plain,
    log,
    cluster,
    namespace,
    time: new Date().toISOString(),
    selection,
    ...handOversOf(key),
  };
  const streams = runs.map(({ stream, first, last }) => ({ stream, after: first - 1, until: last }));
  await probeArchive(store.db, hashes ? {} : { streams });
  return sealedLines(records(store, header, runs, { key, hashes }), key);
}

async function findRuns({ db, log }: Store, selection: BundleSelection): Promise<Run[]> {
  if ('operation' in selection) {
    const { operation } = selection;
    const parts = await queryLog<Run & { tip: number; ended: boolean }>(
      db,
      { operations: [operation] },
      RUN_OF_OPERATION,
      [operation],
    );
    const [run] = joined(parts);
    if (!run) throw new UnknownOperationError(`There is no operation ${operation}.`);
    // An operation that has not ended runs to the end of its stream.
    return [parts.some(({ ended }) => ended) ? run : { ...run, last: parts[0]?.tip ?? run.last }];
  }
  const { since, until } = selection;
  const whole = (await log.streams('')).map(({ stream, version }): Run => ({ stream, first: 1, last: version }));
  const streams = [...new Set(selection.streams ?? whole.map(({ stream }) => stream))];
  const reach = { streams: streams.map((stream) => ({ stream })), period: { since, until } };
  const runs =
    since || until
      ? joined(await queryLog(db, reach, RUNS_IN_TIME, [streams, since ?? '-infinity', until ?? 'infinity']))
      : whole;
  const byStream = new Map(runs.map((run) => [run.stream, run]));
  return streams.flatMap((stream) => byStream.get(stream) ?? []);
}

/** One run for each stream, from the parts that the database and the archive's segments have. */
function joined(parts: Run[]): Run[] {
  return [...groupBy(parts, ({ stream }) => stream)].map(([stream, own]) => ({
    stream,
    first: Math.min(...own.map(({ first }) => first)),
    last: Math.max(...own.map(({ last }) => last)),
  }));
}

async function* sealedLines(content: AsyncIterable<BundleRecord>, key: SigningKey): AsyncGenerator<string> {
  const hash = createHash('sha256');
  for await (const record of content) {
    const line = `${JSON.stringify(record)}\n`;
    hash.update(line);
    yield line;
  }
  yield `${canonicalJson(signStatement({ kind: 'seal', contentHash: hash.digest('hex') }, key))}\n`;
}

async function* records(
  store: Store,
  header: BundleHeader,
  runs: Run[],
  { key, hashes }: { key: SigningKey; hashes: boolean },
): AsyncGenerator<BundleRecord> {
  yield header;
  const written = new Set<string>();
  let first = Infinity;
  for (const run of runs) {
    let newest: Envelope | undefined;
    for await (const record of contentOf(store, run)) {
      if (record.kind === 'event') [newest, first] = [record.event, Math.min(first, record.event.position)];
      else if (written.has(record.digest)) continue;
      else written.add(record.digest);
      yield record;
    }
    if (!newest) continue;
    const { stream, position, version, hash } = newest;
    yield signStatement({ kind: 'head' as const, log: header.log, stream, position, version, hash }, key);
  }
  if (hashes) yield* hashesFrom(store, first);
}

/** The hash of every event from a position to the log's end, with which the running hash of any checkpoint since can be made. */
async function* hashesFrom({ db, log }: Store, first: number): AsyncGenerator<BundleRecord> {
  if (first === Infinity) return;
  let [after, runningHash] = [0, ZERO_HASH];
  for (const until of [first - 1, await log.head()]) {
    for await (const hashes of readHashes(db, after, until)) {
      if (until >= first) yield { kind: 'hashes', after, runningHash, hashes };
      [after, runningHash] = [after + hashes.length, hashes.reduce(extendRunningHash, runningHash)];
    }
  }
}

/** A run's events, a page at a time, each page followed by the blobs that it is the first to reach. */
async function* contentOf(
  store: Store,
  { stream, first, last }: Run,
): AsyncGenerator<{ kind: 'event'; event: Envelope } | BlobRecord> {
  const visited = new Set<string>();
  for (let after = first - 1; after < last; after += PAGE_SIZE) {
    const events = await store.log.readStream(stream, { after, until: Math.min(after + PAGE_SIZE, last) });
    for (const event of events) yield { kind: 'event', event };
    yield* reachableBlobs(
      store,
      stream,
      events.flatMap(({ data }) => digestsIn(JSON.stringify(data))),
      visited,
    );
  }
}

/** Whether a run's events name a blob, or name one that does. */
export async function runReaches(store: Store, { stream, first, last }: Run, digest: string): Promise<boolean> {
  const visited = new Set<string>();
  for (let until = last; until >= first; until -= PAGE_SIZE) {
    const events = await store.log.readStream(stream, { after: Math.max(until - PAGE_SIZE, first - 1), until });
    const named = events.flatMap(({ data }) => digestsIn(JSON.stringify(data)));
    if (named.includes(digest)) return true;
    for await (const record of reachableBlobs(store, stream, named, visited)) if (record.digest === digest) return true;
  }
  return false;
}

/** The text of each blob that a bundle of this run would hold. */
export async function* blobTextsOf(store: Store, run: Run): AsyncGenerator<string> {
  for await (const record of contentOf(store, run))
    if (record.kind === 'blob') yield Buffer.from(record.content, record.encoding).toString();
}

/** The part of a run that lies within a span, if any. */
export async function runWithin(
  db: Queryable,
  { stream, from, until }: Span,
  { first = 1, last = 2 ** 31 - 1 } = {},
): Promise<Run[]> {
  const parts = await queryLog<Run>(
    db,
    { streams: [{ stream, after: first - 1, until: last }], after: from - 1, until },
    `SELECT stream, min(version) AS first, max(version) AS last FROM events
     WHERE stream = $1 AND version BETWEEN $2 AND $3 AND position >= $4 AND position < $5 GROUP BY stream`,
    [stream, first, last, from, until],
  );
  return joined(parts);
}

type BlobRecord = Extract<BundleRecord, { digest: string }>;

/** Only blobs linked to the stream: a digest that a user typed into a manifest must not fetch another team's blob. */
export async function* reachableBlobs(
  { db, blobs }: Store,
  stream: string,
  named: string[],
  visited: Set<string>,
): AsyncGenerator<BlobRecord> {
  for (let frontier = named; frontier.length > 0;) {
    const linked = await unvisitedLinks(db, stream, frontier, visited);
    const absent = new Set(linked.map(({ digest }) => digest));
    const inside: string[][] = [];
    for await (const portion of readInPortions(db, linked)) {
      for (const blob of portion) {
        const record = blobRecord(blob);
        absent.delete(blob.digest);
        inside.push(digestsIn(Buffer.from(blob.bytes).toString('latin1')));
        yield record;
      }
    }
    for (const digest of absent) {
      if (!(await blobs.isRedacted(digest))) throw new Error(`Blob ${digest} is missing. Run \`synclog verify\`.`);
      yield { kind: 'redacted', digest };
    }
    frontier = inside.flat();
  }
}

function unvisitedLinks(
  db: Queryable,
  stream: string,
  digests: string[],
  visited: Set<string>,
): Promise<{ digest: string; size: number }[]> {
  const unvisited = digests.filter((digest) => !visited.has(digest) && visited.add(digest));
  return db.query(LINKED_BLOBS, [stream, unvisited]);
}

export function digestsIn(text: string): string[] {
  // Copied, since a slice of a string keeps all of it in memory.
  return Array.from(text.matchAll(QUOTED_DIGEST), ([, digest = '']) => Buffer.from(digest).toString());
}

function blobRecord({ digest, salt, bytes }: Blob): BlobRecord {
  const encoding = bytes.length <= MAX_TEXT_BLOB_BYTES && isUtf8(bytes) ? 'utf8' : 'base64';
  const content = Buffer.from(bytes).toString(encoding);
  return { kind: 'blob', digest, salt: Buffer.from(salt).toString('hex'), encoding, content };
}
