import { LRUCache } from 'lru-cache';
import { compileRegex } from './regex.js';

type Step =
  | { type: 'text'; text: string }
  | { type: 'star'; crossesSeparator: boolean }
  | { type: 'any' }
  | { type: 'class'; negated: boolean; ranges: [string, string][] }
  | { type: 'choice'; alternatives: Step[][] };

const MAX_PATTERN_LENGTH = 2048;
const SPECIAL = /[*?[{\\]/;
const TOKEN = /\*+|\[(?:\\.|[^\]\\])*\]|\\.|[^*?[{},\\]+|./gsu;
const CLASS_MEMBER = /\\?(.)(?:-\\?(.))?/gsu;

const globs = new LRUCache<string, { steps: Step[] | null }>({ max: 4096 });

/**
 * Argo CD's globs: `*`, `**`, `?`, `[a-z]`, `[!a-z]`, `{a,b}` and `\` to escape. `*` and `?` stop at the separator, if
 * one is given. A malformed pattern matches nothing. There is no backtracking: time is at most pattern × text.
 */
export function matchesGlob(pattern: string, text: string, separator?: string): boolean {
  if (!SPECIAL.test(pattern)) return pattern === text;
  if (pattern === '*') return !separator || !text.includes(separator);
  const steps = compiled(pattern);
  return steps !== null && advance(steps, [0], text, separator).at(-1) === text.length;
}

export function isValidGlob(pattern: string): boolean {
  return !SPECIAL.test(pattern) || compiled(pattern) !== null;
}

/** The pattern that matches this text and no other, also where a leading `!` negates. */
export function escapeGlob(text: string): string {
  return text.replace(/[*?[{\\]|^!/g, '\\$&');
}

/** A glob, or a regular expression between slashes, which is not anchored unless it says so. */
export function matchesNamespacePattern(pattern: string, namespace: string): boolean {
  if (!isRegex(pattern)) return matchesGlob(pattern, namespace);
  return compileRegex(pattern.slice(1, -1))?.(namespace) ?? false;
}

export function isValidNamespacePattern(pattern: string): boolean {
  return isRegex(pattern) ? compileRegex(pattern.slice(1, -1)) !== null : isValidGlob(pattern);
}

function isRegex(pattern: string): boolean {
  return pattern.length > 2 && pattern.startsWith('/') && pattern.endsWith('/');
}

function compiled(pattern: string): Step[] | null {
  if (pattern.length > MAX_PATTERN_LENGTH) return null;
  let entry = globs.get(pattern);
  if (!entry) globs.set(pattern, (entry = { steps: parse(pattern) }));
  return entry.steps;
}

function parse(pattern: string): Step[] | null {
  const open: { outer: Step[]; alternatives: Step[][] }[] = [];
  let steps: Step[] = [];
  for (const [token] of pattern.matchAll(TOKEN)) {
    const choice = open.at(-1);
    if (token === '{') {
      const alternatives: Step[][] = [];
      steps.push({ type: 'choice', alternatives });
      open.push({ outer: steps, alternatives });
      alternatives.push((steps = []));
    } else if (choice && token === ',') {
      choice.alternatives.push((steps = []));
    } else if (choice && token === '}') {
      steps = choice.outer;
      open.pop();
    } else {
      const step = parseStep(token);
      if (!step) return null;
      steps.push(step);
    }
  }
  return open.length === 0 ? steps : null;
}

function parseStep(token: string): Step | null {
  if (token === '[' || token === '\\') return null;
  if (token === '?') return { type: 'any' };
  if (token.startsWith('*')) return { type: 'star', crossesSeparator: token.length > 1 };
  if (!token.startsWith('[')) return { type: 'text', text: token.replace(/^\\/, '') };
  const negated = token[1] === '!';
  const members = [...token.slice(negated ? 2 : 1, -1).matchAll(CLASS_MEMBER)];
  const ranges = members.map(([, low = '', high = low]): [string, string] => [low, high]);
  return ranges.length > 0 && ranges.every(([low, high]) => low <= high) ? { type: 'class', negated, ranges } : null;
}

/** From the positions in the text where the steps may begin, all where they may end. Both lists ascend. */
function advance(steps: Step[], starts: number[], text: string, separator?: string): number[] {
  let positions = starts;
  for (const step of steps) {
    if (positions.length === 0) break;
    positions = take(step, positions, text, separator);
  }
  return positions;
}

function take(step: Step, starts: number[], text: string, separator?: string): number[] {
  switch (step.type) {
    case 'text':
      return starts.filter((at) => text.startsWith(step.text, at)).map((at) => at + step.text.length);
    case 'star':
      return takeAnyRun(starts, text, step.crossesSeparator ? undefined : separator);
    case 'any':
      return takeCharacter(starts, text, (character) => character !== separator);
    case 'class':
      return takeCharacter(
        starts,
        text,
        (character) => step.ranges.some(([low, high]) => low <= character && character <= high) !== step.negated,
      );
    case 'choice':
      return [...new Set(step.alternatives.flatMap((steps) => advance(steps, starts, text, separator)))].sort(
        (a, b) => a - b,
      );
  }
}

function takeAnyRun(starts: number[], text: string, stop?: string): number[] {
  const ends: number[] = [];
  for (const start of starts) {
    if (start <= (ends.at(-1) ?? -1)) continue;
    const barrier = stop ? text.indexOf(stop, start) : -1;
    for (let at = start; at <= (barrier < 0 ? text.length : barrier); at++) ends.push(at);
  }
  return ends;
}

function takeCharacter(starts: number[], text: string, accepts: (character: string) => boolean): number[] {
  return starts.flatMap((at) => {
    const [character] = text.slice(at, at + 2);
    return character !== undefined && accepts(character) ? [at + character.length] : [];
  });
}
