// Bundles that earlier versions recorded. They are never edited: a change that stops one from opening breaks a promise,
// and one that changes a decision has to become a rule of its own in rules.ts.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import { readBundle } from '../../src/services/audit/bundle.js';
import { replayOperation } from '../../src/services/audit/replay.js';
import { asEvents, eventSchemas } from '../../src/domain/events/index.js';

const folder = new URL('histories/', import.meta.url);

describe.each(readdirSync(folder))('%s', (name) => {
  const open = () => readBundle(fileURLToPath(new URL(name, folder)));

  it("verifies, and fits today's schemas", async () => {
    for (const { type, data } of asEvents((await open()).events)) expect(eventSchemas[type].parse(data)).toEqual(data);
  });

  it('replays', async () => {
    const { events, blobs } = await open();
    const starts = asEvents(events).filter((event) => event.type === 'OperationStarted');
    expect(starts.length).toBeGreaterThan(0);

    for (const { operation } of starts) {
      const { verdict, difference } = await replayOperation(
        events,
        operation!,
        async (digest) => blobs.get(digest)?.bytes,
      );
      expect({ operation, verdict, difference }).toEqual({ operation, verdict: 'match' });
    }
  });

  it('does not take a decision for input because it names no version', async () => {
    const { events, blobs } = await open();
    const end = events.find(({ type }) => type === 'OperationSucceeded')!;
    delete (end.data as { basedOn?: number }).basedOn;

    const replay = await replayOperation(events, end.operation!, async (digest) => blobs.get(digest)?.bytes);

    expect(replay.difference?.position).toBe(end.position);
  });
});
