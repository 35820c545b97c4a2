import type { Decision } from './decision.js';
import type { Digest, DocumentReader, Documents } from './documents.js';
import type { Draft, Event, Origin } from './events/index.js';

export interface Versioned {
  /** Of the last event folded in. */
  version: number;
}

/** How one kind of stream folds into a state. The state is plain JSON, since snapshots hold it. */
export interface Aggregate<State extends Versioned> {
  /** Raise it when the shape or meaning of the state changes. Snapshots in another format are thrown away. */
  snapshotFormat: number;
  initialState(stream: string): State;
  /** The blobs that `evolve` reads for this event. */
  foldedDocuments(event: Event): (Digest | null | undefined)[];
  /** Updates the state in place, its version included. */
  evolve(state: State, event: Event, documents: DocumentReader): void;
}

/** An event that may name its own actor and operation. */
export type AttributedDraft = Draft & Partial<Omit<Origin, 'time'>>;

/** The rules of one kind of stream. Each event that it decides names the state's version in `basedOn`, so that it can be replayed. */
export interface Decider<State extends Versioned, Effect> extends Aggregate<State> {
  /** The blobs that `decide` reads. */
  documents(state: State): (Digest | null | undefined)[];
  decide(state: State, documents: Documents, now: string): Decision<Effect, AttributedDraft>;
  /** Why this program cannot decide, if the state names a version of the rules that is newer than it. */
  unknownRules?(state: State): string | null;
}
