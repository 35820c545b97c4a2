import type { Digest } from '../../../domain/documents.js';
import { describeEvent } from '../../../domain/events/describe.js';
import { asEvents, type Event, type EventType } from '../../../domain/events/index.js';
import { type ManifestIndex, NO_MANIFESTS } from '../../../domain/manifests.js';
import { resultsOf } from '../../../domain/operation/results.js';
import { isRedactedCopy } from '../../../domain/redaction.js';
import type { ResourceResult } from '../../../domain/records.js';
import { resourceKey } from '../../../domain/resource.js';
import { applicationOf } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../../infra/log/read-events.js';
import type { Store } from '../../../infra/log/store.js';
import { type DocumentCache, MissingDocumentError } from '../../store/documents.js';
import { loadState } from '../../application/load-state.js';
import type { Explanation, OperationDetail, ResourceEvidence } from '../../../contract/records.js';
import type { Visibility } from '../filters.js';
import { foldOwnEvent, type OperationStates } from '../write/operation-states.js';
import { findLastGood } from './find-operations.js';
import { type FindDocument, manifestDiffs } from './manifest-diffs.js';
import { rolloutEvidence } from './rollout-evidence.js';
import { queryEvents } from '../../../infra/log/archive/queries.js';

const MOST_MILESTONES = 1000;
const PLAN = 'the image names and namespace metadata of its plan';

/** What the guard rails had to say about an operation. */
const RULINGS: EventType[] = ['SyncWarned', 'PrunesHeld', 'DeletionApproved'];
const MILESTONES: EventType[] = [
  'AttemptStarted',
  'AttemptFailed',
  'EvidenceRecorded',
  'RetryScheduled',
  'TerminateRequested',
  ...RULINGS,
  'OperationSucceeded',
  'OperationFailed',
];

export async function explain(
  store: Store,
  cache: DocumentCache,
  visibility: Visibility,
  operation: OperationDetail,
): Promise<Explanation> {
  const redacted = new Map<string, string>();
  const finder =
    (content: string): FindDocument =>
    async (digest) => {
      const value = await cache.find(digest);
      if (value === undefined || isRedactedCopy(value)) redacted.set(digest, content);
      return value;
    };
  const [planned] = await store.db.query<{ plan: string | null }>('SELECT plan FROM operations WHERE id = $1', [
    operation.id,
  ]);
  if (planned?.plan) await finder(PLAN)(planned.plan);
  const [events, good] = await Promise.all([
    readMilestones(store.db, operation.id),
    findLastGood(store.db, visibility, operation),
  ]);

  const states: OperationStates = new Map();
  for (const event of events) foldOwnEvent(states, event, { find: () => undefined });
  const folded = states.get(operation.id);
  const end = folded?.ended;
  const lastFailed = events.findLast((event) => event.type === 'AttemptFailed');
  const stop = events.find((event) => event.type === 'TerminateRequested');
  const failure = end?.type === 'OperationSucceeded' ? undefined : (end ?? lastFailed)?.data;
  const results = end
    ? await finder('its outcome for each resource')(end.data.results)
    : await runningResults(store, cache, operation, redacted);
  const [before, after] = await Promise.all([
    good ? indexOf(good.manifests, finder("the image names of the last good sync's index")) : NO_MANIFESTS,
    indexOf(operation.manifests, finder('the image names of its index')),
  ]);
  const own = await evidenceOf(events, finder('evidence'));
  const told = new Set(own.map(({ resource }) => resourceKey(resource)));
  const later = await rolloutEvidence(store.db, visibility, operation, finder('evidence'));

  return {
    operation,
    attempts: folded?.history.attempts ?? [],
    failures: failure?.failures ?? [],
    toolOutput: (failure?.output && (await finder("a tool's message")(failure.output))?.text) ?? null,
    resources: (results ?? []).map(({ version, progress, images, failure, ...outcome }) => outcome),
    evidence: [...own, ...later.filter(({ resource }) => !told.has(resourceKey(resource)))],
    lastGood: good?.operation ?? null,
    diffs:
      before && after && operation.trigger !== 'deletion'
        ? await manifestDiffs(before, after, finder('a manifest'))
        : null,
    termination: stop ? { actor: stop.actor, reason: stop.data.reason ?? null, time: stop.time } : null,
    guardRails: events.filter(({ type }) => RULINGS.includes(type)).map(describeEvent),
    redacted: [...redacted.keys()],
    redactedContents: Object.fromEntries(redacted),
  };
}

async function readMilestones(db: Queryable, id: string): Promise<Event[]> {
  const newestFirst = await queryEvents(
    db,
    { operations: [id], newestFirst: true },
    `(SELECT ${ENVELOPE_COLUMNS} FROM events WHERE operation = $1 AND type || '' = ANY($2) ORDER BY position DESC LIMIT $3)
     UNION ALL
     (SELECT ${ENVELOPE_COLUMNS} FROM events WHERE operation = $1 AND type || '' = 'OperationStarted' ORDER BY position LIMIT 1)
     ORDER BY position DESC`,
    [id, MILESTONES, MOST_MILESTONES],
  );
  return asEvents(newestFirst.reverse());
}

async function indexOf(digest: Digest<ManifestIndex> | null, find: FindDocument): Promise<ManifestIndex | undefined> {
  return digest ? find(digest) : undefined;
}

async function runningResults(
  store: Store,
  cache: DocumentCache,
  { id, stream, lastVersion }: OperationDetail,
  redacted: Map<string, string>,
): Promise<ResourceResult[]> {
  const application = applicationOf(stream);
  try {
    const state = application && (await loadState(store, application, () => cache.open(), lastVersion));
    return state?.operation?.id === id ? resultsOf(state.operation) : [];
  } catch (error) {
    if (!(error instanceof MissingDocumentError)) throw error;
    redacted.set(error.digest, 'a plan');
    return [];
  }
}

/** That of the last attempt which left any. */
async function evidenceOf(events: Event[], find: FindDocument): Promise<ResourceEvidence[]> {
  const recorded = events.filter((event) => event.type === 'EvidenceRecorded').map(({ data }) => data);
  const latest = recorded.filter(({ attempt }) => attempt === recorded.at(-1)?.attempt);
  return Promise.all(
    latest.map(async ({ resource, attempt, evidence }) => ({
      resource,
      attempt,
      ...((await find(evidence)) ?? { containers: [], events: [], gaps: ['the evidence has been redacted'] }),
    })),
  );
}
