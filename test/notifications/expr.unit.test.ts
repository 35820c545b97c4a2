import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { compileExpression, ExprError, print } from '../../src/lib/expr/index.js';
import { Duration, formatTime, inZone, LAYOUTS } from '../../src/lib/go-time.js';

const variables = {
  app: {
    metadata: { name: 'shop', annotations: { 'example.com/version': 'v1' }, labels: undefined },
    status: {
      conditions: [
        { type: 'SyncError', wave: 2 },
        { type: 'OrphanedResourceWarning', wave: 1 },
      ],
    },
  },
  started: new Date('2026-03-01T10:00:00Z'),
  minute: new Duration(6e10),
};
const run = (source) => compileExpression(source)(variables);

describe('expressions', () => {
  it.each([
    ['1 + 2 * 3 ** 2 % 4', '3'],
    ['-2 ** 2', '-4'],
    ['7 / 2', '3.5'],
    ['1 < 2 < 2', 'false'],
    ['0x10 + 1_000 + .5', '1016.5'],
    ['not true or true', 'true'],
    ['"a" not in ["a", "b"]', 'false'],
    ['"name" in app.metadata and "labels" not in app.metadata', 'true'],
    ['"a" in app.missing', 'false'],
    ['app.status.operationState?.syncResult.revision', '<nil>'],
    ['app.status.operationState?.phase in ["Succeeded"]', 'false'],
    ['app.metadata.labels?.["team"] ?? "none"', 'none'],
    ['app.metadata.annotations["example.com/version"]', 'v1'],
    ['app.metadata.name startsWith "sh" && app.metadata.name endsWith `op`', 'true'],
    ['app.missing contains "x"', 'false'],
    [String.raw`app.metadata.name matches "(?i)^S\\w+$"`, 'true'],
    ['any(app.status.conditions, {.type == "SyncError"})', 'true'],
    ['all(app.status.conditions, #.wave > 1)', 'false'],
    ['app.status.conditions | sortBy(.wave) | map(.type[:4]) | join("+")', 'Orph+Sync'],
    ['reduce(1..4, #acc * #, 10)', '240'],
    ['filter(1..6, # % 2 == 0)[-1]', '6'],
    ['groupBy(1..4, # % 2)', 'map[0:[2 4] 1:[1 3]]'],
    ['let n = len(app.status.conditions); n > 1 ? "many" : "one"', 'many'],
    ['if 1 > 2 { "a" } else if true { "b" } else { "c" }', 'b'],
    ['{a: 1, "b": [nil]} == {b: [nil], a: 1.0}', 'true'],
    ['[app.metadata.name, 1] // a comment', '[shop 1]'],
    ['split("a,b,c", ",", 2)', '[a b,c]'],
    ['trim("__a_b_", "_") + trim("__", "_") + trimSuffix("x.git", ".git")', 'a_bx'],
    ['started.Add(90 * minute).Sub(started)', '1h30m0s'],
    ['(started + duration("36h")).Format("Mon 2 Jan 3PM")', 'Mon 2 Mar 10PM'],
    ['started - date("2026-03-01") >= duration("10h")', 'true'],
    ['date("2026-03-01 10:00:00") == date("2026-03-01T11:00:00+01:00")', 'true'],
    ['started.Weekday() == 0 and started.Weekday().String() == "Sunday"', 'true'],
    ['started.In(timezone("Asia/Tokyo")).Hour()', '19'],
  ])('%s is %s', (source, printed) => {
    expect(print(run(source))).toBe(printed);
  });

  it.each([
    ['app.status.operationState.phase', 'cannot fetch phase from nil'],
    ['app.metadata.name ==', 'it ends too early'],
    ['app.metadata.name = "x"', 'unexpected = at character 19'],
    ['"open', 'a string that does not end'],
    ['1 and true', 'expected a bool, and got int'],
    ['app.status.conditions[2]', 'out of range'],
    ['nothing(1)', 'nothing is not a function'],
    ['"a" matches "("', 'missing closing )'],
    ['1..1e9', 'longer than the limit'],
    ['repeat("ab", 1e9)', 'longer than the limit'],
    ['map(1..2000, map(1..2000, #))', 'more steps than the limit'],
    ['string(reduce(1..60, [#acc, #acc], 1))', 'more steps than the limit'],
    [`${'('.repeat(200)}1${')'.repeat(200)}`, 'nested deeper than the limit'],
    ['1+'.repeat(6000), 'longer than the limit'],
  ])('refuses case %#', (source, message) => {
    expect(() => run(source)).toThrow(message);
  });

  it('reaches nothing of JavaScript', () => {
    for (const source of ['app.constructor', 'app.__proto__', 'started.getTime', 'minute.constructor', 'toString'])
      expect(run(source) ?? null).toBeNull();
    expect(() => run('minute.Hours.constructor')).toThrow('cannot fetch constructor from func');
  });

  it('gives a value or an ExprError for any run of tokens', () => {
    const token = fc.constantFrom(
      ...'app . ?. ( ) [ ] { } , : ? | # 1 "a" nil not in map len + .. == let ;'.split(' '),
    );
    fc.assert(
      fc.property(fc.array(token, { maxLength: 12 }), (tokens) => {
        try {
          run(tokens.join(' '));
        } catch (error) {
          expect(error).toBeInstanceOf(ExprError);
        }
      }),
      { seed: 19, numRuns: 1000 },
    );
  });
});

describe("Go's times", () => {
  const time = new Date('2026-03-01T00:04:05.120Z');

  it.each([
    [LAYOUTS.RFC3339Nano, '2026-03-01T00:04:05.12Z'],
    [LAYOUTS.Layout, "03/01 12:04:05AM '26 +0000"],
    [LAYOUTS.StampMicro, 'Mar  1 00:04:05.120000'],
    [LAYOUTS.RFC850, 'Sunday, 01-Mar-26 00:04:05 UTC'],
    ['02.01.2006', '01.03.2026'],
  ])('writes by the layout %s', (layout, text) => {
    expect(formatTime(time, layout)).toBe(text);
  });

  it('writes the offset of a zone', () => {
    expect(formatTime(inZone(time, 'America/St_Johns'), LAYOUTS.RFC3339)).toBe('2026-02-28T20:34:05-03:30');
  });

  it.each(['0s', '1.5µs', '250ms', '1m0.5s', '-26h3m0s'])('reads and writes the duration %s', (text) => {
    expect(String(Duration.parse(text))).toBe(text);
  });
});
