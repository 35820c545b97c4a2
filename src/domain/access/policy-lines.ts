import { parse } from 'csv-parse/sync';
import { RE2JS } from 're2js';
import { clip } from '../../lib/text.js';
import { isValidGlob, matchesGlob } from '../policy/glob.js';

/** A line of a policy, for telling people what decided. */
export interface Line {
  /** Such as `policy.csv:12`. */
  place: string;
  text: string;
}

export interface Pattern {
  matches(text: string): boolean;
  /** All that it matches begins so. */
  prefix: string;
  /** It matches any `project/name`. */
  matchesAll: boolean;
}

export interface Rule {
  line: Line;
  resource: Pattern;
  action: Pattern;
  object: Pattern;
  allows: boolean;
}

export type MatchMode = 'glob' | 'regex';

/** The `p` lines by subject, and the `g` lines by member. */
export class PolicyLines {
  readonly rules = new Map<string, Rule[]>();
  readonly roles = new Map<string, { role: string; line: Line }[]>();
  /** Any of these makes the whole unusable. */
  readonly problems: string[] = [];
  /** Lines that Argo CD accepts, and that do not do what they seem to. */
  readonly warnings: string[] = [];

  add(source: string, csv: string, mode: MatchMode): this {
    for (const [index, written] of csv.split('\n').entries()) {
      const line = { place: `${source}:${index + 1}`, text: written.trim() };
      if (line.text !== '' && !line.text.startsWith('#')) this.addLine(line, mode);
    }
    return this;
  }

  private addLine(line: Line, mode: MatchMode): void {
    const say = (list: string[], fault: string): void =>
      void list.push(`${line.place} ${fault}: ${clip(line.text, 200)}`);
    const fields = fieldsOf(line.text);
    const [type, subject = '', ...rest] = fields;
    if (fields.some((field) => /\s$/.test(field))) say(this.warnings, 'has a space before a comma, which counts');
    if (type === 'g' && rest.length === 1) return append(this.roles, subject, { role: rest[0] ?? '', line });
    if (type !== 'p' || rest.length !== 4) {
      return say(this.problems, 'is neither "p, SUBJECT, RESOURCE, ACTION, OBJECT, EFFECT" nor "g, SUBJECT, ROLE"');
    }
    const effect = rest.pop();
    if (effect !== 'allow' && effect !== 'deny')
      return say(this.warnings, 'has no effect, as it ends in neither allow nor deny');
    const patterns = rest.map((text) => (mode === 'glob' ? glob(text) : regex(text)));
    const allows = effect === 'allow';
    if (patterns.includes(null))
      say(this.warnings, `has a malformed ${mode}, which ${allows ? 'allows nothing' : 'denies all'}`);
    const [resource, action, object] = patterns.map((pattern) => pattern ?? constant(!allows)) as [
      Pattern,
      Pattern,
      Pattern,
    ];
    append(this.rules, subject, { resource, action, object, allows, line });
  }
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

function fieldsOf(text: string): string[] {
  try {
    return parse(text, { ltrim: true })[0] ?? [];
  } catch {
    return [];
  }
}

function constant(matchesAll: boolean): Pattern {
  return { prefix: '', matchesAll, matches: () => matchesAll };
}

function glob(pattern: string): Pattern | null {
  if (!isValidGlob(pattern)) return null;
  const prefix = /^[^*?[{\\]*/.exec(pattern)?.[0] ?? '';
  const matchesAll = /^\*+(\/\*+)?$/.test(pattern);
  // These two forms are nearly all that policies hold, and lists ask about thousands of applications.
  if (pattern === `${prefix}*`) return { prefix, matchesAll, matches: (text) => text.startsWith(prefix) };
  if (matchesAll) return { prefix, matchesAll, matches: (text) => !pattern.includes('/') || text.includes('/') };
  return { prefix, matchesAll, matches: (text) => text.startsWith(prefix) && matchesGlob(pattern, text) };
}

/** As in Argo CD, it is not anchored unless it says so. */
function regex(pattern: string): Pattern | null {
  try {
    const expression = RE2JS.compile(pattern);
    const matchesAll = /^\^?\.[*+](\/\.[*+])?\$?$/.test(pattern);
    if (/^[\w/-]*$/.test(pattern)) return { prefix: '', matchesAll, matches: (text) => text.includes(pattern) };
    return { prefix: '', matchesAll, matches: (text) => expression.matcher(text).find() };
  } catch {
    return null;
  }
}
