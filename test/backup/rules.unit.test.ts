import { Readable } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Json } from '../../dev/kube-api.js';
import { initialState } from '../../src/domain/application/state.js';
import { isAhead, tracesIn } from '../../src/domain/gap/witness.js';
import { BackupReader, BadBackupError, line, sealed } from '../../src/infra/log/backup/format.js';
import { Estate, type Member } from '../guard-rails/estate.js';

describe('the format', () => {
  async function backup(): Promise<Buffer> {
    const header = { synclogBackup: 1, time: '2030-01-01T00:00:00.000Z', head: 2, migrations: ['First'] };
    const lines = [header, { table: 'events', columns: ['a', 'b'] }, ['1', 'ü\n'], ['2', null]].map(line);
    const parts: Buffer[] = [];
    for await (const part of sealed(Readable.from(lines))) parts.push(part);
    return Buffer.concat(parts);
  }
  function read(...chunks: Buffer[]): unknown[] {
    const reader = new BackupReader();
    const entries = chunks.flatMap((chunk) => [...reader.read(chunk)]);
    reader.end();
    return entries;
  }

  it('reads the same wherever the stream is split, and refuses every cut and every changed byte', async () => {
    const whole = await backup();
    expect(read(whole)).toHaveLength(4);
    for (let at = 0; at < whole.length; at++) {
      expect(read(whole.subarray(0, at), whole.subarray(at))).toEqual(read(whole));
      expect(() => read(whole.subarray(0, at))).toThrow(BadBackupError);
      expect(() => read(Buffer.from(whole).fill(whole[at]! ^ 1, at, at + 1))).toThrow(BadBackupError);
    }
    expect(() => read(whole, whole)).toThrow('goes on after its end');
  });
});

describe('a status as a witness', () => {
  const OURS = 'synclog/argocd';
  const application = (manager: string, reconciledAt: string): Json => ({
    metadata: {
      creationTimestamp: '2030-01-01T00:00:00Z',
      managedFields: [{ manager, fieldsV1: { 'f:status': { 'f:reconciledAt': {} } } }],
    },
    status: { reconciledAt },
  });

  it.each([
    ['Argo CD wrote it', 'argocd-application-controller', '2030-01-02T00:00:00Z'],
    ['another installation wrote it', 'synclog/other', '2030-01-02T00:00:00Z'],
    ['someone edited it', 'kubectl-edit', '2030-01-02T00:00:00Z'],
    ['it was copied from an older object', OURS, '2029-12-31T00:00:00Z'],
    ['its time is none', OURS, 'soon'],
    ['its time cannot be stored', OURS, '+020300-01-01T00:00:00Z'],
  ])('does not count if %s', (_, manager, time) => expect(tracesIn(application(manager, time), OURS)).toEqual([]));

  it('is ahead only of a state that has not reached its second', () => {
    const [trace] = tracesIn(application(OURS, '2030-01-02T00:00:00Z'), OURS);
    const at = (reconciledAt: string) =>
      isAhead(trace!, { ...initialState({ namespace: 'a', name: 'b' }), reconciledAt });

    expect(['2030-01-01T23:59:59.999Z', '2030-01-02T00:00:00.000Z', '2030-01-02T00:00:00.999Z'].map(at)).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe('an application whose events are lost', () => {
  function lose(member: Member): void {
    member.given('EventsLost', { until: '2030-01-01T00:00:00.000Z' });
    member.given('ContextObserved', member.state.context);
  }

  it('deletes nothing and rolls nothing back, wherever the backup caught it', () => {
    const content = fc.dictionary(
      fc.constantFrom('a', 'b', 'c'),
      fc.constantFrom('good' as const, 'better' as const, 'degrades' as const),
    );
    const property = fc.property(
      fc.array(content, { minLength: 3, maxLength: 3 }),
      fc.nat(25),
      ([first, second, third], steps) => {
        const estate = new Estate({ shop: { 'rollback-on': 'degraded' } }).commit({ shop: first! }).settle();
        const shop = estate.members[0]!;
        estate.after(1000).commit({ shop: second! });
        for (let step = 0; step < steps; step++) shop.step();
        const [deleted, started] = [shop.deleted.length, shop.starts.length];

        lose(shop);
        estate.settle().after(1000).commit({ shop: third! }).settle();

        expect(shop.deleted).toHaveLength(deleted);
        expect(shop.starts.slice(started).filter(({ data }) => data.trigger === 'rollback')).toEqual([]);
        expect([shop.state.operation, shop.state.conditions.EventsLostWarning]).toEqual([null, expect.anything()]);
      },
    );
    fc.assert(property, { seed: 23, numRuns: 150 });
  });

  it('makes up for the prunes that it left out, even without self-heal', () => {
    const estate = new Estate({ shop: {} }, { prune: true }).commit({ shop: { a: 'good' } }).settle();
    const shop = estate.members[0]!;
    lose(shop);
    estate
      .commit({ shop: { a: 'better', b: 'good' } })
      .settle()
      .commit({ shop: { a: 'good' } })
      .settle();
    expect(Object.fromEntries(shop.live)).toEqual({ a: 'good', b: 'good' });

    shop.given('DeletionsResumed', {});
    estate.settle();

    expect([Object.fromEntries(shop.live), shop.state.conditions]).toEqual([{ a: 'good' }, {}]);
  });

  it('fails a request that was queued in the backup', () => {
    const estate = new Estate({ shop: {} }).commit({ shop: { a: 'good' } }).settle();
    const shop = estate.members[0]!;
    const request = shop.documents.write({ operation: { sync: { prune: true } } });
    shop.given('SyncRequested', { trigger: 'manual', request }, 'queued');

    lose(shop);
    estate.settle();

    expect(shop.state.lastOperation).toMatchObject({ id: 'queued', message: expect.stringContaining('restored') });
  });
});
