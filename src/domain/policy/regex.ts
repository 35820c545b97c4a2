import { LRUCache } from 'lru-cache';

/*
 * Regular expressions for namespace names. JavaScript's own engine backtracks, so that `(a+)+b` can run for hours on
 * a name of 63 letters, and linear engines lack the lookahead with which Argo CD's users exclude a namespace.
 * Here each part of the pattern is tried at most once per position, and only single characters go to the engine.
 */

/** A set of positions in the text, one bit each. */
type Positions = bigint;

type Part =
  | { type: 'atom'; regex: RegExp }
  | { type: 'choice'; alternatives: Part[][] }
  | { type: 'repeat'; part: Part; min: number; max: number }
  | { type: 'look'; part: Part; behind: boolean; negated: boolean };

type Test = (namespace: string) => boolean;

const MAX_PATTERN_LENGTH = 512;
const MAX_NAMESPACE_LENGTH = 63;
const TOKEN = /\((?:\?(?:<?[=!]|:|<\w+>))?|\[(?:\\.|[^\]\\])*\]|\\x[\da-fA-F]{2}|\\.|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gs;
const QUANTIFIER = /^(?:([*+?])|\{(\d+)(,?)(\d*)\})/;
const UNSUPPORTED_ESCAPE = /^\\(?![dDwWsSbB])[a-zA-Z\d]$/;

const tests = new LRUCache<string, { test: Test | null }>({ max: 512 });

/** Null for a pattern that is malformed, too long, or uses back-references. */
export function compileRegex(source: string): Test | null {
  if (source.length > MAX_PATTERN_LENGTH) return null;
  let entry = tests.get(source);
  if (!entry) tests.set(source, (entry = { test: compile(source) }));
  return entry.test;
}

function compile(source: string): Test | null {
  const tokens = source.match(TOKEN) ?? [];
  if (!isWellFormed(source) || tokens.some((token) => UNSUPPORTED_ESCAPE.test(token))) return null;
  const root = parseChoice(tokens);
  const verdicts = new LRUCache<string, boolean>({
    max: 1024,
    memoMethod: (namespace) => new Search(namespace).finds(root),
  });
  return (namespace) => namespace.length <= MAX_NAMESPACE_LENGTH && verdicts.memo(namespace);
}

function isWellFormed(source: string): boolean {
  try {
    new RegExp(source);
    return true;
  } catch {
    return false;
  }
}

/** Takes tokens off the list, up to and including the parenthesis that closes this group. */
function parseChoice(tokens: string[]): Part {
  let parts: Part[] = [];
  const alternatives = [parts];
  for (let token = tokens.shift(); token !== undefined && token !== ')'; token = tokens.shift()) {
    if (token === '|') alternatives.push((parts = []));
    else parts.push(withQuantifier(parsePart(token, tokens), tokens));
  }
  return { type: 'choice', alternatives };
}

function parsePart(token: string, tokens: string[]): Part {
  if (!token.startsWith('(')) return { type: 'atom', regex: new RegExp(token, 'y') };
  const part = parseChoice(tokens);
  return /[=!]$/.test(token) ? { type: 'look', part, behind: token.includes('<'), negated: token.endsWith('!') } : part;
}

function withQuantifier(part: Part, tokens: string[]): Part {
  const match = QUANTIFIER.exec(tokens[0] ?? '');
  if (!match) return part;
  tokens.shift();
  const [, sign, low, comma, high] = match;
  if (sign) return { type: 'repeat', part, min: sign === '+' ? 1 : 0, max: sign === '?' ? 1 : Infinity };
  return { type: 'repeat', part, min: Number(low), max: comma ? Number(high || Infinity) : Number(low) };
}

const only = (position: number): Positions => 1n << BigInt(position);

class Search {
  private readonly known = new Map<Part, Positions[]>();
  private readonly everywhere: Positions;

  constructor(private readonly text: string) {
    this.everywhere = only(text.length + 1) - 1n;
  }

  finds(part: Part): boolean {
    return this.advance(part, this.everywhere) !== 0n;
  }

  private advance(part: Part, starts: Positions): Positions {
    const known = this.known.get(part) ?? [];
    this.known.set(part, known);
    let ends = 0n;
    for (let at = 0, rest = starts; rest !== 0n; at++, rest >>= 1n) {
      if (rest & 1n) ends |= known[at] ??= this.endsOf(part, at);
    }
    return ends;
  }

  private endsOf(part: Part, at: number): Positions {
    switch (part.type) {
      case 'atom':
        part.regex.lastIndex = at;
        return part.regex.test(this.text) ? only(part.regex.lastIndex) : 0n;
      case 'choice':
        return part.alternatives
          .map((parts) => parts.reduce((starts, next) => this.advance(next, starts), only(at)))
          .reduce((all, ends) => all | ends);
      case 'repeat':
        return this.repeat(part.part, only(at), part.min, part.max);
      case 'look': {
        const found = part.behind
          ? this.advance(part.part, this.everywhere) & only(at)
          : this.advance(part.part, only(at));
        return (found !== 0n) === part.negated ? 0n : only(at);
      }
    }
  }

  private repeat(part: Part, starts: Positions, min: number, max: number): Positions {
    let ends = starts;
    // More rounds than characters must include an empty one, so further rounds change nothing.
    for (let round = 0, before = 0n; round < Math.min(min, this.text.length + 1) && ends !== before; round++) {
      [before, ends] = [ends, this.advance(part, ends)];
    }
    for (let round = 0, fresh = ends; round < max - min && fresh !== 0n; round++) {
      fresh = this.advance(part, fresh) & ~ends;
      ends |= fresh;
    }
    return ends;
  }
}
