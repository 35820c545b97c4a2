import type { Decider, Versioned } from '../../domain/decider.js';
import type { Digest, DocumentReader } from '../../domain/documents.js';
import { describeEvent } from '../../domain/events/describe.js';
import { type Draft, type Event, eventSchemas } from '../../domain/events/index.js';
import { withoutSentences } from '../../domain/sentences.js';
import { sameJson, valueAt } from '../../lib/json.js';
import { MissingDocumentError } from '../../streams/store/documents.js';
import { type BlobReader, RecordedDocuments } from './recorded-documents.js';

export interface ReplayStep {
  position: number;
  version: number;
  time: string;
  type: string;
  kind: 'input' | 'decision';
  summary: string;
  matches?: boolean;
}

export interface StreamReplay {
  /** `rules-changed`: its rules are newer than this program. `incomplete`: an event or a blob that it needs is not there. */
  verdict: 'match' | 'differs' | 'rules-changed' | 'incomplete';
  message: string;
  /** How many recorded decisions were made again. */
  decisions: number;
  steps: ReplayStep[];
  difference?: { position: number; recorded: Draft | null; decided: Draft | null };
}

type Rules<State extends Versioned> = Omit<Decider<State, unknown>, 'snapshotFormat' | 'initialState'>;

export interface ReplayedDecider<State extends Versioned> extends Rules<State> {
  /** False for an event of another decider that shares the stream. To this one it is input. */
  isOwn?(event: Event): boolean;
  /** The blobs that a decided event's decision wrote. Left out, they are all that the event names, at any depth. */
  writtenDocuments?(event: Event): (Digest | undefined)[];
  /** What a blob is to the decider, as in "its plan". */
  roleOf?(digest: string): string | undefined;
  /** The data to compare, for an event whose blob holds sentences. */
  expand?(draft: Draft, documents: DocumentReader): unknown;
}

const ALWAYS_DECIDED = new Set(
  Object.entries(eventSchemas).flatMap(([type, { shape }]) =>
    'basedOn' in shape && !shape.basedOn.safeParse(undefined).success ? type : [],
  ),
);

/** Feeds recorded inputs to the same `decide` that a worker runs, and compares each decision with the record. */
export class Replayer<State extends Versioned> {
  private readonly documents: RecordedDocuments;
  private readonly steps: ReplayStep[] = [];
  private decisions = 0;
  private readonly firstVersion: number;

  /** `events` are those that follow `state`. */
  constructor(
    private readonly decider: ReplayedDecider<State>,
    private readonly state: State,
    private readonly events: Event[],
    readBlob: BlobReader,
  ) {
    this.documents = new RecordedDocuments(readBlob);
    this.firstVersion = state.version + 1;
  }

  async run(): Promise<StreamReplay> {
    const gap = this.events.find(({ version }, index) => version !== this.firstVersion + index);
    if (gap) return this.conclude('incomplete', `The events before position ${gap.position} are not all there`);
    try {
      return (await this.findFault()) ?? this.conclude('match', `All ${this.decisions} decisions match the record`);
    } catch (error) {
      if (!(error instanceof MissingDocumentError)) throw error;
      const role = this.decider.roleOf?.(error.digest);
      return this.conclude('incomplete', `The replay cannot go on${role ? ` without ${role}` : ''}: ${error.message}`);
    }
  }

  private async findFault(): Promise<StreamReplay | null> {
    let next = 0;
    for (const [index, event] of this.events.entries()) {
      if (index < next) continue;
      const batch = this.decisionAt(index);
      next = index + batch.length;
      if (batch.length === 0) this.steps.push(stepOf(event, 'input'));
      const fault = batch.length > 0 ? await this.decideAgain(event, batch) : null;
      if (fault) return fault;
    }
    return null;
  }

  /** The events of one decision are appended together, and name the same version. */
  private decisionAt(index: number): Event[] {
    const basedOn = (event: Event | undefined): unknown => {
      if (!event || this.decider.isOwn?.(event) === false) return undefined;
      // A forged decision must not pass for input by leaving its version out.
      return valueAt(event.data, 'basedOn') ?? (ALWAYS_DECIDED.has(event.type) ? null : undefined);
    };
    const version = basedOn(this.events[index]);
    let end = index;
    while (version !== undefined && basedOn(this.events[end]) === version) end++;
    return this.events.slice(index, end);
  }

  private async decideAgain(first: Event, recorded: Event[]): Promise<StreamReplay | null> {
    const { decider, state, documents } = this;
    await this.foldUpTo(Math.min(Number(valueAt(first.data, 'basedOn') ?? Infinity), first.version - 1));
    const unknown = decider.unknownRules?.(state);
    if (unknown) return this.conclude('rules-changed', unknown);

    await documents.load(decider.documents(state));
    const missing = await this.loadWritten(recorded);
    const decided = decider.decide(state, documents, first.time).events;
    for (let index = 0; index < Math.max(recorded.length, decided.length); index++) {
      const event = recorded[index];
      const draft = event && ({ type: event.type, data: event.data } as Draft);
      const matches = sameJson(this.codesOf(draft), this.codesOf(decided[index]));
      // What the decision writes has no name without the recorded blob, so the difference may be only that.
      if (!matches && missing[0]) throw new MissingDocumentError(missing[0]);
      if (event) this.steps.push({ ...stepOf(event, 'decision'), matches });
      if (!matches) {
        const { position } = event ?? first;
        const difference = { position, recorded: draft ?? null, decided: decided[index] ?? null };
        return {
          ...this.conclude('differs', `The decision at position ${position} differs from the record`),
          difference,
        };
      }
      this.decisions += 1;
    }
    return null;
  }

  private async foldUpTo(version: number): Promise<void> {
    const { decider, state, documents, firstVersion } = this;
    for (const event of this.events.slice(state.version + 1 - firstVersion, Math.max(version + 1 - firstVersion, 0))) {
      await documents.load(decider.foldedDocuments(event));
      decider.evolve(state, event, documents);
    }
  }

  private async loadWritten(recorded: Event[]): Promise<string[]> {
    const { decider, documents } = this;
    if (!decider.writtenDocuments) return documents.loadNamedBy(recorded.map(({ data }) => data));
    await documents.load(recorded.flatMap((event) => decider.writtenDocuments?.(event) ?? []));
    return [];
  }

  private codesOf(draft: Draft | undefined): unknown {
    return draft && [draft.type, withoutSentences(this.decider.expand?.(draft, this.documents) ?? draft.data)];
  }

  private conclude(verdict: StreamReplay['verdict'], message: string): StreamReplay {
    return { verdict, message, decisions: this.decisions, steps: this.steps };
  }
}

export function stepOf(event: Event, kind: ReplayStep['kind']): ReplayStep {
  const { position, version, time, type } = event;
  return { position, version, time, type, kind, summary: describeEvent(event) };
}
