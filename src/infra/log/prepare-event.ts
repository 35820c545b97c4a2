import type { UnrecordedEvent } from '../../domain/events/envelope.js';
import { canonicalJson } from '../../lib/json.js';

export const MAX_EVENT_BYTES = 256 * 1024;
/** Room for the names of the envelope's members, its numbers, its time and its hashes. */
const ENVELOPE_BYTES = 384;
/** Streams, types and operations are index keys, whose size PostgreSQL limits. */
const MAX_NAME_BYTES = 1024;

/** The append can never succeed as it is. Nothing of it was written. */
export class InvalidAppendError extends Error {}

/** An event whose `data` is its canonical text. */
export type PreparedEvent = UnrecordedEvent<string, string>;

export function checkStreamName(stream: string): void {
  if (!isName(stream)) throw new InvalidAppendError(`${JSON.stringify(stream.slice(0, 80))} cannot name a stream`);
}

/** Refuses whatever would not read back, or hash, exactly as it was written. */
export function prepareEvent(stream: string, event: UnrecordedEvent): PreparedEvent {
  const { type, schema, operation, actor } = event;
  const refusal = (problem: string): Error => new InvalidAppendError(`${stream}: cannot append ${type}: ${problem}`);

  const problem = envelopeProblem(event) ?? dataProblem(event.data)?.replace(/^/, 'data');
  if (problem) throw refusal(problem);
  const data = canonicalJson(event.data);
  const bytes =
    ENVELOPE_BYTES + Buffer.byteLength(data) + Buffer.byteLength(JSON.stringify([stream, type, operation, actor]));
  if (bytes > MAX_EVENT_BYTES) throw refusal(`it has ${bytes} bytes, and the limit is ${MAX_EVENT_BYTES}`);
  return { type, schema, time: new Date(event.time).toISOString(), operation, actor, data };
}

function envelopeProblem({ type, schema, time, operation, actor }: UnrecordedEvent): string | undefined {
  if (!isName(type)) return 'its type is not a valid name';
  if (operation !== null && !isName(operation)) return 'its operation is not a valid name';
  if (!isStorable(actor)) return 'its actor holds a NUL or a lone surrogate';
  if (!Number.isInteger(schema) || schema < 1) return 'its schema is not a positive integer';
  if (Number.isNaN(Date.parse(time))) return 'its time is not a time';
  return undefined;
}

function isStorable(text: string): boolean {
  return text.isWellFormed() && !text.includes('\0');
}

function isName(text: string): boolean {
  return text !== '' && isStorable(text) && Buffer.byteLength(text) <= MAX_NAME_BYTES;
}

/** The path to the first bad value and what is wrong with it, such as `.retry.factor is not a safe integer`. */
function dataProblem(value: unknown): string | undefined {
  switch (typeof value) {
    case 'string':
      return value.isWellFormed() ? undefined : ' holds a lone surrogate';
    case 'number':
    case 'bigint':
      return Number.isSafeInteger(Number(value)) ? undefined : ' is not a safe integer';
    case 'boolean':
    case 'undefined':
      return undefined;
    case 'object':
      return value === null ? undefined : memberProblem(value);
    default:
      return ' is not JSON';
  }
}

function memberProblem(value: object): string | undefined {
  if (!Array.isArray(value) && Object.prototype.toString.call(value) !== '[object Object]') return ' is not JSON';
  for (const [key, member] of Object.entries(value)) {
    if (!key.isWellFormed()) return ' has a key with a lone surrogate';
    const problem = dataProblem(member);
    if (problem) return `${Array.isArray(value) ? `[${key}]` : `.${key}`}${problem}`;
  }
  return undefined;
}
