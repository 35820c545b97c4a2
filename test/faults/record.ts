import { expect } from '@jest/globals';
import pg from 'pg';
import type { Json } from '../../dev/kube-api.js';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { PUBLIC_MARK, SECRET_MARK } from './fleet.js';
import type { TopicMessage } from './topics.js';

export const INTENTS = ['NamespaceApplyStarted', 'ApplyStarted', 'PruneStarted'];

export async function query(url: string, sql: string, parameters?: unknown[]): Promise<Json[]> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  return (await client.query(sql, parameters).finally(() => client.end())).rows;
}

/** Straight from the table, so that it needs no process of ours. */
export function readEvents(url: string, after = 0): Promise<Json[]> {
  const columns = 'position::int, stream, type, time, operation, actor, data, hash';
  return query(url, `SELECT ${columns} FROM events WHERE position > $1 ORDER BY events.position`, [after]);
}

export const ofType = (events: Json[], ...types: string[]) => events.filter(({ type }) => types.includes(type));

export function openIntents(events: Json[]): Json[] {
  const closed = new Set(events.filter(({ type }) => !INTENTS.includes(type)).map(({ data }) => data.auditId));
  return ofType(events, ...INTENTS).filter(({ data }) => !closed.has(data.auditId));
}

export function expectOneOutcomePerIntent(events: Json[]): void {
  const stories = new Map<string, string>();
  for (const { type, data } of events.filter((event) => event.data.auditId)) {
    stories.set(data.auditId, `${stories.get(data.auditId) ?? ''}${INTENTS.includes(type) ? 'intent' : ', outcome'}`);
  }
  expect([...stories].filter(([, story]) => story !== 'intent, outcome')).toEqual([]);
}

/** An application may pass over a commit that a newer one has overtaken, but never goes back, and ends at the last. */
export function expectOneOperationPerCommit(events: Json[], streams: string[], revisions: string[]): void {
  const started = ofType(events, 'OperationStarted');
  for (const stream of streams) {
    const synced = started.filter((event) => event.stream === stream).map(({ data }) => data.render.revisions[0]);
    const expected = revisions.filter((revision) => synced.includes(revision) || revision === revisions.at(-1));
    expect({ stream, synced }).toEqual({ stream, synced: expected });
  }
  const ends = ofType(events, 'OperationSucceeded', 'OperationFailed');
  expect(ends.map(({ operation }) => operation).sort()).toEqual(started.map(({ operation }) => operation).sort());
  expect(ofType(ends, 'OperationFailed').filter(({ data }) => data.cause !== 'Superseded')).toEqual([]);
}

export function expectEveryEventIn(messages: TopicMessage[], events: Json[]): void {
  const published = new Set(
    messages.filter(({ headers }) => headers?.ce_id).map(({ value }) => JSON.parse(String(value)).hash),
  );
  expect(events.filter(({ hash }) => !published.has(hash)).map(({ position }) => position)).toEqual([]);
}

/** As it is and in base64, at each of the three offsets; and those in hex, as a dump shows bytes. */
function spellingsOf(mark: string): string[] {
  const encoded = [0, 1, 2].map((offset) => btoa(mark.slice(offset, offset + 18)));
  return [mark, ...encoded].flatMap((text) => [text, Buffer.from(text).toString('hex')]);
}

export const mentions = (text: string, mark: string) => spellingsOf(mark).some((spelling) => text.includes(spelling));

export function expectNoSecretValue(place: string, text: string): void {
  const found = { place, configMapValue: mentions(text, PUBLIC_MARK), secretValue: mentions(text, SECRET_MARK) };
  expect(found).toEqual({ place, configMapValue: true, secretValue: false });
}

export const dump = (url: string) => runOrThrow(toolPath('pg_dump'), ['--dbname', url]);

export const textOf = (messages: TopicMessage[]) =>
  messages.map(({ key, value, headers = {} }) => `${key} ${value} ${Object.values(headers).join(' ')}`).join('\n');
