import type { Event } from '../../../domain/events/index.js';
import type { Commit, HealthStatus } from '../../../domain/events/values.js';
import { sameJson } from '../../../lib/json.js';
import type { OperationRow } from '../operation-row.js';

/** A Healthy or Degraded from before an operation's last write stands, unless another status follows this soon. */
const STALE_HEALTH_MS = 60_000;

/** What is carried from one operation of an application to the next. */
export interface Trend {
  health?: HealthStatus;
  /** Something was written since `health` was judged. */
  healthIsStale?: boolean;
  /** The operation whose `health` has not settled. */
  awaitingHealth?: string;
  /** The latest render, which knows the commit of a sync that another controller runs. */
  rendered?: { revisions: string[]; commit: Commit | null };
  deployedRevisions?: string[];
  failingSince?: string;
}

const isSettled = (health: HealthStatus | null): boolean => health === 'Healthy' || health === 'Degraded';

const msBetween = (from: string, to: string): number => Math.max(Date.parse(to) - Date.parse(from), 0);

/** Gives an operation that has just ended what only the application's past can tell. */
export function concludeOperation(trend: Trend, row: OperationRow, finishedAt: string): void {
  if (row.dryRun || row.trigger === 'deletion') return;
  if (row.origin !== 'synclog' && trend.rendered && sameJson(trend.rendered.revisions, row.revisions)) {
    row.commit = trend.rendered.commit;
  }
  if (row.origin !== 'imported') {
    row.health = trend.health ?? null;
    const isKnown = isSettled(row.health) && !trend.healthIsStale && row.origin === 'synclog';
    trend.awaitingHealth = isKnown ? undefined : row.id;
  }
  if (row.phase !== 'Succeeded') {
    trend.failingSince ??= row.startedAt;
    return;
  }
  if (trend.failingSince) row.recoveryMs = msBetween(trend.failingSince, finishedAt);
  trend.failingSince = undefined;

  const delivers = row.trigger !== 'rollback' && !sameJson(row.revisions, trend.deployedRevisions);
  if (delivers && row.commit) row.leadMs = msBetween(row.commit.time, finishedAt);
  trend.deployedRevisions = row.revisions;
}

/** `awaiting` is the row of `trend.awaitingHealth`. */
export function followHealth(trend: Trend, awaiting: OperationRow | undefined, status: Event<'StatusChanged'>): void {
  const { health } = status.data;
  Object.assign(trend, { health, healthIsStale: false });
  if (!awaiting?.finishedAt) return;
  const hasStood = isSettled(awaiting.health) && msBetween(awaiting.finishedAt, status.time) > STALE_HEALTH_MS;
  if (!hasStood) awaiting.health = health;
  if (isSettled(awaiting.health)) trend.awaitingHealth = undefined;
}
