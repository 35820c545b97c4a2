import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import type { Cluster } from '../../dev/cluster.js';
import type { Json } from '../../dev/kube-api.js';
import { temporaryFolder } from '../../dev/processes.js';
import type { Synclog } from '../../dev/synclog.js';
import { joinKubeAudit } from '../../src/services/audit/kube-audit.js';
import { asEvents, eventSchemas } from '../../src/domain/events/index.js';
import { INTENT_TYPES } from '../../src/domain/events/intents.js';
import { misfitsOfReleasedSchemas } from '../release/schemas.js';
import { eventually } from './wait.js';

export async function getJson(synclog: Synclog, path: string): Promise<Json> {
  const { status, body } = await synclog.http('GET', path);
  if (status !== 200) throw new Error(`GET ${path} answered ${status}: ${JSON.stringify(body)}`);
  return body;
}

export async function allPages(synclog: Synclog, path: string, query: Record<string, string> = {}): Promise<Json[]> {
  const items: Json[] = [];
  for (let cursor = ''; ;) {
    const page = await getJson(
      synclog,
      `${path}?${new URLSearchParams({ ...query, limit: '500', ...(cursor && { cursor }) })}`,
    );
    items.push(...page.items);
    if (!page.nextCursor) return items;
    cursor = page.nextCursor;
  }
}

/** A caller's write is tried again if a controller got in first, and each try is on record with its outcome. */
export function withoutConflicts(events: Json[]): Json[] {
  const conflicts = events.filter(({ type, data }) => type === 'CallerWriteFailed' && data.code === 409);
  return events.filter(({ data }) => !conflicts.some((conflict) => conflict.data.auditId === data.auditId));
}

/**
 * What must hold after any test: the log verifies and fits its schemas, every operation and set replays, every intent has one
 * outcome, and every write of `user` in the API server's audit log was announced.
 */
export async function checkRecord(synclog: Synclog, clusters: Cluster[], user: string): Promise<void> {
  const events = await eventually(async () => {
    const all = await allPages(synclog, '/api/v1/events');
    const ids = (isIntent: boolean) =>
      all
        .filter(({ type, data }) => data.auditId && INTENT_TYPES.includes(type) === isIntent)
        .map(({ data }) => data.auditId);
    expect(ids(false).sort()).toEqual(ids(true).sort());
    expect(new Set(ids(true)).size).toBe(ids(true).length);
    return all;
  });
  expect(events.map(({ position }) => position)).toEqual(events.map((_, index) => index + 1));
  for (const { type, data } of asEvents(events))
    expect({ type, data: eventSchemas[type].parse(data) }).toEqual({ type, data });
  expect(events.flatMap(misfitsOfReleasedSchemas)).toEqual([]);
  expect(events.filter(({ type, data }) => type === 'ConditionSet' && data.type === 'UnknownError')).toEqual([]);

  const hasRedacted = events.some(({ type }) => type === 'BlobRedacted');
  for (const { operation } of events.filter(({ type }) => type === 'OperationStarted')) {
    const { verdict, difference } = await getJson(synclog, `/api/v1/operations/${operation}/replay`);
    if (!(hasRedacted && verdict === 'incomplete'))
      expect({ operation, verdict, difference }).toEqual({ operation, verdict: 'match' });
  }
  for (const stream of new Set(
    events.filter(({ type }) => type === 'ApplicationSetObserved').map(({ stream }) => stream),
  )) {
    const [, namespace, name] = stream.split('/');
    const { verdict, difference } = await getJson(
      synclog,
      `/api/v1/applicationsets/${name}/replay?appsetNamespace=${namespace}`,
    );
    if (!(hasRedacted && verdict === 'incomplete'))
      expect({ stream, verdict, difference }).toEqual({ stream, verdict: 'match' });
  }

  const outboxes = events.filter(({ type }) => type === 'NoticeQueued');
  for (const notice of new Map(outboxes.map(({ stream, data }) => [stream, data.notice])).values())
    expect(await getJson(synclog, `/api/v1/notices/${notice}/replay`)).toMatchObject({ verdict: 'match' });
  expect((await synclog.http('POST', '/api/v1/verify', {})).body).toMatchObject({ ok: true });

  const auditLog = join(temporaryFolder('audit'), 'audit.log');
  for (const cluster of clusters) {
    await eventually(
      async () => {
        const entries = await cluster.auditEntries(user);
        writeFileSync(auditLog, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
        const report = await joinKubeAudit(auditLog, await allPages(synclog, '/api/v1/events'), { users: [user] });
        expect(report.unannounced).toEqual([]);
      },
      { timeoutMs: 5_000 },
    );
  }
}
