import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents } from '../../domain/events/index.js';
import { applicationOf, idOfStream, qualifiedName, SET_STREAMS } from '../../domain/streams.js';
import type { Queryable } from '../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../infra/log/read-events.js';
import type { Fact } from './application-facts.js';

/** Far more than are made between a delete and the watcher's sight of it, and few enough to read in a moment. */
const PRUNES_SEARCHED = 20_000;

const LAST_DELETE = `
  SELECT ${ENVELOPE_COLUMNS} FROM (
    SELECT * FROM events WHERE type = $2 ORDER BY position DESC LIMIT ${PRUNES_SEARCHED}
  ) AS events WHERE strpos(data::text, $1) > 0 ORDER BY position DESC LIMIT 1`;

const PLANS_AND_FAILURES = `
  SELECT ${ENVELOPE_COLUMNS} FROM events WHERE operation = $1 AND type IN ('PlanCreated', 'PruneFailed') ORDER BY position`;

/** Kubernetes does not say who deleted an Application. If an operation or a set of ours did, its intent is on record. */
export async function prunedBy(db: Queryable, uid: string): Promise<Fact[]> {
  const [intent] = asEvents(await db.query<Envelope>(LAST_DELETE, [uid, 'PruneStarted']));
  if (intent?.type !== 'PruneStarted' || intent.data.precondition?.uid !== uid) return deletedBySet(db, uid);
  const { operation, actor, stream } = intent;
  const parent = applicationOf(stream);
  if (!operation || !parent) return [];

  const events = asEvents(await db.query<Envelope>(PLANS_AND_FAILURES, [operation]));
  const wasRefused = events.some(
    (event) =>
      event.type === 'PruneFailed' && event.data.auditId === intent.data.auditId && event.data.reason !== 'Unknown',
  );
  const revisions = events.findLast((event) => event.type === 'PlanCreated')?.data.revisions ?? [];
  return wasRefused
    ? []
    : [{ type: 'ApplicationPruned', data: { uid, parent: qualifiedName(parent), operation, revisions }, actor }];
}

async function deletedBySet(db: Queryable, uid: string): Promise<Fact[]> {
  const [intent] = asEvents(await db.query<Envelope>(LAST_DELETE, [uid, 'ApplicationWriteStarted']));
  if (intent?.type !== 'ApplicationWriteStarted' || intent.data.action !== 'delete') return [];
  const parent = qualifiedName(idOfStream(SET_STREAMS, intent.stream));
  return [
    {
      type: 'ApplicationPruned',
      data: { uid, parent, operation: null, revisions: [] },
      actor: `applicationset:${parent}`,
    },
  ];
}
