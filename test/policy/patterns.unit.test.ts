import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { parseDuration } from '../../src/domain/policy/duration.js';
import {
  escapeGlob,
  isValidGlob,
  isValidNamespacePattern,
  matchesGlob,
  matchesNamespacePattern,
} from '../../src/domain/policy/glob.js';
import { isInScope } from '../../src/domain/policy/scope.js';

const seeded = { seed: 7, numRuns: 500 };
const word = (...letters: string[]) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });

describe('globs', () => {
  it.each([
    ['*', '', undefined, true],
    ['', '', undefined, true],
    ['team-*', 'team-a/b', undefined, true],
    ['team-*', 'team-a/b', '/', false],
    ['team-**', 'team-a/b', '/', true],
    ['a?c', 'a/c', '/', false],
    ['a?c', 'a😀c', undefined, true],
    ['[a-c]x', 'bx', undefined, true],
    ['[!a-c]x', 'bx', undefined, false],
    ['[a-]', '-', undefined, true],
    ['{dev,prod-{eu,us}}', 'prod-us', undefined, true],
    ['{dev,prod-{eu,us}}', 'prod-', undefined, false],
    ['app{,s}', 'app', undefined, true],
    ['*,b}', 'a,b}', undefined, true],
    ['\\*', '*', undefined, true],
    ['\\*', 'a', undefined, false],
    ['*.yaml', '.hidden.yaml', undefined, true],
    ['a.*', 'abc', undefined, false],
    ['Team*', 'team', undefined, false],
  ])('%j against %j with separator %j is %j', (pattern, text, separator, expected) => {
    expect(matchesGlob(pattern, text, separator)).toBe(expected);
  });

  it.each(['[a', '[]', '[z-a]', '{a,b', 'a\\', '*'.repeat(3000)])(
    'calls malformed pattern %# invalid, and matches nothing',
    (pattern) => {
      expect([isValidGlob(pattern), matchesGlob(pattern, pattern), matchesGlob(pattern, 'a')]).toEqual([
        false,
        false,
        false,
      ]);
    },
  );

  it('agrees with the equivalent regular expression', () => {
    const parts = {
      a: 'a',
      b: 'b',
      '/': '/',
      '*a': '[^/]*a',
      '**b': '.*b',
      '?': '[^/]',
      '[!a]': '[^a]',
      '{a,b/,}': '(a|b/|)',
    };
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(...Object.entries(parts)), { maxLength: 4 }),
        word('a', 'b', '/'),
        (chosen, text) => {
          const regex = new RegExp(`^${chosen.map(([, source]) => source).join('')}$`);
          expect(matchesGlob(chosen.map(([glob]) => glob).join(''), text, '/')).toBe(regex.test(text));
        },
      ),
      seeded,
    );
  });

  it('matches an escaped text with itself only', () => {
    const text = word('a', '*', '?', '[', ']', '{', '}', ',', '\\', '!');
    fc.assert(
      fc.property(text, text, (a, b) => matchesGlob(escapeGlob(a), a) && matchesGlob(escapeGlob(a), b) === (a === b)),
      seeded,
    );
  });

  it('answers for patterns on which backtracking would never end', () => {
    expect(matchesGlob(`${'*a'.repeat(200)}b`, 'a'.repeat(2000))).toBe(false);
    expect(matchesGlob(`${'{a,a,}'.repeat(200)}b`, 'a'.repeat(200))).toBe(false);
    expect(matchesGlob(`${'{'.repeat(1000)}a${'}'.repeat(1000)}`, 'a')).toBe(true);
  });
});

describe('namespace patterns', () => {
  it.each([
    ['/^team-\\d+$/', 'team-12', true],
    ['/team/', 'my-team-1', true],
    ['/^((?!forbidden).)*$/', 'shop', true],
    ['/^((?!forbidden).)*$/', 'a-forbidden-one', false],
    ['team-*', 'team-a', true],
  ])('%j against %j is %j', (pattern, namespace, expected) => {
    expect(matchesNamespacePattern(pattern, namespace)).toBe(expected);
  });

  it.each(['/(/', '/(a)\\1/', '/\\Aa/', '/a**/'])('calls %j invalid, and matches nothing', (pattern) => {
    expect([isValidNamespacePattern(pattern), matchesNamespacePattern(pattern, 'aa')]).toEqual([false, false]);
  });

  it("agrees with JavaScript's engine", () => {
    const { regex } = fc.letrec<{ regex: string }>((tie) => ({
      regex: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('a', 'b', '.', '[^a]', '\\w', '^', '$', '\\b', 'a+', 'b*?'),
        fc.tuple(tie('regex'), fc.constantFrom('', '', '|'), tie('regex')).map((parts) => parts.join('')),
        fc
          .tuple(tie('regex'), fc.constantFrom('*', '+', '?', '{2}', '{1,2}', '{2,}'))
          .map(([inner, count]) => `(?:${inner})${count}`),
        fc
          .tuple(fc.constantFrom('', '?=', '?!', '?<=', '?<!'), tie('regex'))
          .map(([type, inner]) => `(${type}${inner})`),
      ),
    }));
    fc.assert(
      fc.property(
        regex,
        word('a', 'b', '-'),
        (source, text) => matchesNamespacePattern(`/${source}/`, text) === new RegExp(source).test(text),
      ),
      { ...seeded, numRuns: 2000 },
    );
  });

  it.each(['/^(a+)+b/', '/^((a*)*)*(a|a)*b/', '/((a?){9999}){9999}b/'])('answers for %j', (pattern) => {
    expect(matchesNamespacePattern(pattern, 'a'.repeat(63))).toBe(false);
  });
});

it('gives each of two instances its own namespaces only', () => {
  const visible = (controlNamespace: string, applicationNamespaces: string[]) =>
    ['argocd1', 'argocd2', 'default', ''].filter((one) => isInScope({ controlNamespace, applicationNamespaces }, one));
  expect(visible('argocd1', [])).toEqual(['argocd1']);
  expect(visible('argocd2', ['default'])).toEqual(['argocd2', 'default']);
  expect(visible('argocd2', ['*'])).toEqual(['argocd1', 'argocd2', 'default']);
});

describe('durations', () => {
  it.each([
    ['1h30m', 5_400_000],
    ['1.5s', 1500],
    ['.5m', 30_000],
    ['250ms', 250],
    ['0', 0],
    ['90', 90_000],
    [5, 5000],
  ])('reads %j as %j ms', (text, ms) => {
    expect(parseDuration(text)).toBe(ms);
  });

  it.each(['', '1d', '5 s', '-1s', '1.5', 's', '1m30', '9999999999h', 1.5, -1])('refuses %j', (text) => {
    expect(parseDuration(text)).toBeNull();
  });
});
