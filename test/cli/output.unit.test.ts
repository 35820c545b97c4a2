import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Application } from '../../src/contract/applications.js';
import { toMarkdown } from '../../src/cli/commands/diff.js';
import { judge } from '../../src/cli/commands/wait.js';
import { span } from '../../src/cli/output/format.js';
import { oneLine, printable } from '../../src/cli/output/terminal.js';

describe('text on its way to a terminal', () => {
  it('has no control character left, and no mark that reorders it', () => {
    expect(oneLine('a\x1b[2J\x9b\r\nb\u202ec\x07')).toBe('a\\u001b[2J\\u009b b\\u202ec\\u0007');
  });

  it('still means the same when it is JSON', () => {
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom('\\', '"', '\x7f', '\x9b', '\u202e', '\x1b'), fc.string()),
    });
    fc.assert(
      fc.property(text, (value) => JSON.parse(printable(JSON.stringify(value))) === value),
      { seed: 1 },
    );
  });

  it('gives a length of time in its two largest units', () => {
    expect([850, 4240, 59_990, 200_000, 3_900_000, 187_200_000].map(span)).toEqual([
      '850ms',
      '4.2s',
      '1m0s',
      '3m20s',
      '1h5m',
      '2d4h',
    ]);
  });
});

describe('a diff as a review comment', () => {
  const created = (name: string, value: string) => ({
    resource: { group: '', kind: 'ConfigMap', namespace: 'shop', name },
    status: 'OutOfSync' as const,
    live: null,
    predicted: { data: { value } },
    differences: [],
  });

  it('cannot be broken out of by backticks in a manifest', () => {
    const text = toMarkdown('shop', 'main', [created('page', 'a\n````\n# heading')]);
    expect(text.split('\n').filter((line) => line.startsWith('`````'))).toEqual(['`````diff', '`````']);
  });

  it('stays short enough to be posted, and says what it leaves out', () => {
    const text = toMarkdown(
      'shop',
      'main',
      Array.from({ length: 3000 }, (_, index) => created(`page-${index}`, 'x'.repeat(500))),
    );
    expect(text.length).toBeLessThan(65_536);
    expect(text).toMatch(/And \d+ more\.$/);
  });
});

describe('waiting', () => {
  const application = (sync: string, health: string, synclog = {}, operationState?: object) =>
    ({
      status: { sync: { status: sync }, health: { status: health }, operationState },
      synclog: { reconciling: false, operation: null, lastOperation: 'abc', ...synclog },
    }) as Application;

  it('is not ended by a status that is still being worked out', () => {
    expect(judge({}, application('Synced', 'Healthy', { reconciling: true }), undefined)).toBeUndefined();
    expect(judge({}, application('Synced', 'Healthy'), undefined)).toEqual({ problem: null });
  });

  it('asks for all three without flags, and only for what is named with them', () => {
    const busy = application('Synced', 'Progressing', { operation: 'def' });
    expect(
      [{}, { sync: true }, { health: true }, { operation: true }].map((goals) => judge(goals, busy, undefined)),
    ).toEqual([undefined, { problem: null }, undefined, undefined]);
  });

  it('fails when the application turns Degraded, but waits for one that began so', () => {
    const degraded = application('Synced', 'Degraded');
    expect(judge({ health: true }, degraded, application('Synced', 'Progressing'))).toEqual({
      problem: 'it turned Degraded',
    });
    expect(judge({ health: true }, degraded, degraded)).toBeUndefined();
    expect(judge({ health: true, degraded: true }, degraded, undefined)).toEqual({ problem: null });
  });

  it('fails when the operation that it was asked to wait for failed', () => {
    const failed = application('OutOfSync', 'Healthy', {}, { phase: 'Failed', message: 'no' });
    expect(judge({ operation: true }, failed, undefined)).toEqual({ problem: 'operation abc ended as Failed: no' });
  });
});
