import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { loadAll, type LoadOptions, type State, YAMLException } from 'js-yaml';
import { isObject, type Json, type JsonObject } from '../../lib/json.js';
import { formatBytes, LIMITS } from './limits.js';
import { SourceError } from './source-error.js';
import { KUBECTL_SCHEMA, MERGE_MARK } from './yaml-schema.js';

export interface YamlDocument {
  value: Json;
  line: number;
}

const COLLECTION_COST = 8;
/** The parser's reasons that quote the file all do it after a colon, or in quotes or angle brackets. */
const QUOTES_NOTHING = /^[a-z ,;-]+$/i;

export function decodeText(bytes: Uint8Array, fileName: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new SourceError(`${fileName}: not UTF-8, nor UTF-16 with a byte order mark; save it as UTF-8`);
  }
}

/** Reads YAML and JSON as kubectl does. The files that one reader reads share its limits on aliases and values. */
export class YamlReader {
  private allowance: number = LIMITS.aliasExpansion;
  private values = 0;

  /** The documents that are not empty. Aliases are expanded, so no two values share anything. */
  read(text: string, fileName: string): YamlDocument[] {
    // What is written out in the text never costs more than this, so only aliases can use up the allowance.
    const before = this.allowance;
    this.allowance += text.length * COLLECTION_COST;
    const documents = splitJsonStream(text)
      .flatMap((piece) => parse(piece.text, fileName, piece.line))
      .filter(({ value }) => value !== null)
      .map(({ value, line }) => ({ value: this.expand(value, 1, `${fileName}:${line}`), line }));
    this.allowance = Math.min(before, this.allowance);
    return documents;
  }

  private expand(value: Json, depth: number, place: string): Json {
    if (++this.values > LIMITS.values) throw tooMany(place);
    if (typeof value !== 'object' || value === null) {
      this.charge(typeof value === 'string' ? value.length + 1 : 1, place);
      return typeof value === 'string' && value.startsWith(MERGE_MARK) ? '<<' : value;
    }
    if (depth > LIMITS.nesting) throw tooDeep(place);
    this.charge(COLLECTION_COST, place);
    if (Array.isArray(value)) return value.map((item) => this.expand(item, depth + 1, place));
    const mapping: JsonObject = {};
    for (const key of Object.keys(value)) {
      this.charge(key.length, place);
      const member = this.expand(value[key] ?? null, depth + 1, place);
      if (key.startsWith(MERGE_MARK)) mergeInto(mapping, member, place);
      else setMember(mapping, key, member);
    }
    return mapping;
  }

  private charge(cost: number, place: string): void {
    this.allowance -= cost;
    if (this.allowance < 0) {
      throw new SourceError(`${place}: aliases expand past the limit of ${formatBytes(LIMITS.aliasExpansion)}`);
    }
  }
}

function tooDeep(place: string): SourceError {
  return new SourceError(`${place}: nested deeper than the limit of ${LIMITS.nesting} levels`);
}

function tooMany(place: string): SourceError {
  return new SourceError(`${place}: more values than the limit of ${LIMITS.values}`);
}

function setMember(mapping: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}

function mergeInto(mapping: JsonObject, merged: Json, place: string): void {
  for (const source of Array.isArray(merged) ? merged.toReversed() : [merged]) {
    if (!isObject(source)) throw new SourceError(`${place}: a merge key (<<) takes a mapping or a list of mappings`);
    for (const key of Object.keys(source)) setMember(mapping, key, source[key]);
  }
}

function parse(text: string, fileName: string, firstLine: number): YamlDocument[] {
  const documentLines: number[] = [];
  const openLines: number[] = [];
  let nodes = 0;
  const listener = (event: 'open' | 'close', state: State): void => {
    if (event === 'open') {
      if (openLines.length === 0) documentLines.push(state.line + firstLine);
      // The parser opens up to two nodes more than there are levels: a scalar, and a first try at reading it as a key.
      if (openLines.push(state.line + firstLine) > LIMITS.nesting + 2) {
        throw tooDeep(`${fileName}:${state.line + firstLine}`);
      }
      return;
    }
    const line = openLines.pop();
    // A value takes up to three nodes, with its key. This stops the parser long before memory runs out.
    if (++nodes > 3 * LIMITS.values) throw tooMany(`${fileName}:${line}`);
    const problem = beyondJson(state.result);
    if (problem) throw new SourceError(`${fileName}:${line}: ${problem}`);
  };
  try {
    const options = { schema: KUBECTL_SCHEMA, json: true, listener, maxDepth: Infinity } as LoadOptions;
    const values = loadAll(text, null, options) as Json[];
    return values.map((value, index) => ({ value, line: documentLines[index] ?? firstLine }));
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const reason = QUOTES_NOTHING.test(error.reason) ? ` (${error.reason})` : '';
    throw new SourceError(`${fileName}:${error.mark.line + firstLine}: not valid YAML or JSON${reason}`);
  }
}

function beyondJson(node: unknown): string | undefined {
  if (Number.isNaN(node)) return '.inf and .nan have no meaning in Kubernetes; quote the value';
  // This is what the parser makes of a mapping that is used as a key.
  if (isObject(node) && Object.hasOwn(node, '[object Object]')) {
    return 'a mapping is used as a key, as in a {{ template }} that was not rendered';
  }
  return undefined;
}

/** kubectl takes JSON objects that follow one another, as jq prints them, for separate documents. */
function splitJsonStream(text: string): { text: string; line: number }[] {
  const whole = [{ text, line: 1 }];
  if (!/^\s*\{/.test(text)) return whole;
  const pieces = [];
  let [depth, start, line, startLine, quoted] = [0, 0, 1, 1, false];
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    if (char === '\n') line++;
    if (quoted && char === '\\') at++;
    else if (depth === 0 && !/[\s{]/.test(char)) return whole;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && char === '{' && depth++ === 0) [start, startLine] = [at, line];
    else if (!quoted && char === '}' && --depth === 0)
      pieces.push({ text: text.slice(start, at + 1), line: startLine });
  }
  return depth === 0 && pieces.length > 1 ? pieces : whole;
}
