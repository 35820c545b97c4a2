import { createHash } from 'node:crypto';
import { foldedDocument } from '../../domain/application/evolve.js';
import type { Digest, Documents } from '../../domain/documents.js';
import { describeEvent } from '../../domain/events/describe.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Draft, type Event, eventSchemas } from '../../domain/events/index.js';
import { canonicalJson, sameJson, valueAt } from '../../lib/json.js';
import { decideOperation, operationDocuments } from '../../domain/operation/decide.js';
import { evolveOperation } from '../../domain/operation/evolve.js';
import { unknownRules } from '../../domain/operation/rules.js';
import { withoutSentences } from '../../domain/operation/sentences.js';
import { type OperationState, startOperation } from '../../domain/operation/state.js';
import { MissingDocumentError, parseBlob } from '../../streams/store/documents.js';

export interface ReplayStep {
  position: number;
  version: number;
  time: string;
  type: string;
  kind: 'input' | 'decision';
  summary: string;
  matches?: boolean;
}

export interface Replay {
  operation: string;
  /** `rules-changed`: its rules are newer than this program. `incomplete`: an event or a blob that it needs is not there. */
  verdict: 'match' | 'differs' | 'rules-changed' | 'incomplete';
  message: string;
  /** How many recorded decisions were made again. */
  decisions: number;
  steps: ReplayStep[];
  difference?: { position: number; recorded: Draft | null; decided: Draft | null };
}

export type BlobReader = (digest: string) => Promise<Uint8Array | undefined>;

/** These are the application's decider's. To the operation they are input. */
const RULED_ELSEWHERE = new Set<string>(['SyncRequested', 'OperationStarted', 'SyncSuperseded', 'OperationReleased']);

const ALWAYS_DECIDED = new Set(
  Object.entries(eventSchemas).flatMap(([type, { shape }]) =>
    'basedOn' in shape && !shape.basedOn.safeParse(undefined).success ? type : [],
  ),
);

/** A digest is keyed, and an auditor has no key. So what a decision writes is named by the recorded blob with the same content. */
class RecordedDocuments implements Documents {
  private readonly values = new Map<string, unknown>();
  private readonly digests = new Map<string, string>();

  constructor(private readonly readBlob: BlobReader) {}

  async load(digests: (string | undefined)[]): Promise<void> {
    for (const digest of digests) {
      if (digest === undefined || this.values.has(digest)) continue;
      const bytes = await this.readBlob(digest);
      if (!bytes) throw new MissingDocumentError(digest);
      this.values.set(digest, parseBlob({ bytes }));
      this.digests.set(contentName(bytes), digest);
    }
  }

  read<T>(digest: Digest<T>): T {
    if (!this.values.has(digest)) throw new MissingDocumentError(digest);
    return this.values.get(digest) as T;
  }

  write<T>(value: T): Digest<T> {
    const name = contentName(canonicalJson(value));
    const digest = this.digests.get(name) ?? `unrecorded:${name}`;
    if (!this.values.has(digest)) this.values.set(digest, value);
    return digest;
  }
}

function contentName(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

function writtenBy(event: Event): Digest | undefined {
  return event.type === 'OperationSucceeded' || event.type === 'OperationFailed'
    ? event.data.results
    : foldedDocument(event);
}

/** Feeds an operation's recorded inputs to the same `decide` that a worker runs, and compares each decision with the record. */
export async function replayOperation(envelopes: Envelope[], operation: string, readBlob: BlobReader): Promise<Replay> {
  const replayer = new Replayer(operation, new RecordedDocuments(readBlob));
  try {
    return await replayer.run(asEvents(envelopes));
  } catch (error) {
    if (!(error instanceof MissingDocumentError)) throw error;
    return replayer.conclude('incomplete', `The replay cannot go on: ${error.message}`);
  }
}

class Replayer {
  private readonly steps: ReplayStep[] = [];
  private decisions = 0;

  constructor(
    private readonly operation: string,
    private readonly documents: RecordedDocuments,
  ) {}

  async run(stream: Event[]): Promise<Replay> {
    const start = stream.find((event) => event.type === 'OperationStarted' && event.operation === this.operation);
    if (start?.type !== 'OperationStarted') return this.conclude('incomplete', this.whyNoStart(stream));
    const events = this.eventsAfter(start, stream);
    const gap = events.find(({ version }, index) => version !== start.version + index + 1);
    if (gap) return this.conclude('incomplete', `The events before position ${gap.position} are not all there`);

    const state = startOperation(start);
    const unknown = unknownRules(state);
    if (unknown) return this.conclude('rules-changed', unknown);
    this.note(start, 'input');
    for (let index = 0; index < events.length;) {
      const batch = this.decisionAt(events, index);
      const first = events[index];
      if (first && batch.length === 0) this.note(first, 'input');
      const difference = batch.length > 0 ? await this.decideAgain(state, events, batch) : undefined;
      if (difference) {
        const message = `The decision at position ${difference.position} differs from the record, under version ${start.data.rules} of the rules`;
        return this.conclude('differs', message, difference);
      }
      index += Math.max(batch.length, 1);
    }
    const hasEnded = events.at(-1)?.operation === this.operation && isEnd(events.at(-1));
    return this.conclude(
      'match',
      `All ${this.decisions} decisions match the record${hasEnded ? '' : '; the operation has not ended'}`,
    );
  }

  conclude(verdict: Replay['verdict'], message: string, difference?: Replay['difference']): Replay {
    return { operation: this.operation, verdict, message, decisions: this.decisions, steps: this.steps, difference };
  }

  private whyNoStart(stream: Event[]): string {
    const isForeign = stream.some(({ type, operation }) => type === 'SyncObserved' && operation === this.operation);
    return isForeign
      ? 'Another controller ran this sync, so it has no decisions of ours to replay'
      : 'The start of the operation is not among the events';
  }

  private eventsAfter(start: Event, stream: Event[]): Event[] {
    const later = stream.filter((event) => event.stream === start.stream && event.version > start.version);
    const end = later.findIndex((event) => event.operation === this.operation && isEnd(event));
    return end === -1 ? later : later.slice(0, end + 1);
  }

  /** The events of one decision are appended together, and name the same version. */
  private decisionAt(events: Event[], index: number): Event[] {
    const basedOn = (event: Event | undefined): unknown => {
      if (event?.operation !== this.operation || RULED_ELSEWHERE.has(event.type)) return undefined;
      // A forged decision must not pass for input by leaving its version out.
      return valueAt(event.data, 'basedOn') ?? (ALWAYS_DECIDED.has(event.type) ? null : undefined);
    };
    const version = basedOn(events[index]);
    let end = index;
    while (version !== undefined && basedOn(events[end]) === version) end++;
    return events.slice(index, end);
  }

  private async decideAgain(state: OperationState, events: Event[], recorded: Event[]): Promise<Replay['difference']> {
    const [first] = recorded;
    if (!first) return undefined;
    const basedOn = Math.min(Number(valueAt(first.data, 'basedOn') ?? Infinity), first.version - 1);
    const offset = events[0]?.version ?? 0;
    for (const event of events.slice(state.version + 1 - offset, Math.max(basedOn + 1 - offset, 0))) {
      if (event.operation === this.operation) await this.documents.load([foldedDocument(event)]);
      evolveOperation(state, event, this.documents);
    }
    await this.documents.load([...operationDocuments(state), ...recorded.map(writtenBy)]);
    const decided = decideOperation(state, this.documents, first.time).events;
    const codesOf = (draft: Draft | undefined): unknown => draft && withoutSentences(draft, this.documents);

    for (let index = 0; index < Math.max(recorded.length, decided.length); index++) {
      const event = recorded[index];
      const draft = event && ({ type: event.type, data: event.data } as Draft);
      const matches = sameJson(codesOf(draft), codesOf(decided[index]));
      if (event) this.note(event, 'decision', matches);
      if (!matches)
        return { position: (event ?? first).position, recorded: draft ?? null, decided: decided[index] ?? null };
      this.decisions += 1;
    }
    return undefined;
  }

  private note(event: Event, kind: ReplayStep['kind'], matches?: boolean): void {
    const { position, version, time, type } = event;
    this.steps.push({ position, version, time, type, kind, summary: describeEvent(event), matches });
  }
}

function isEnd(event: Event | undefined): boolean {
  return event?.type === 'OperationSucceeded' || event?.type === 'OperationFailed';
}
