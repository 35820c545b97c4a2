import type { Decider, Versioned } from '../../domain/decider.js';
import type { Digest } from '../../domain/documents.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Draft, type Event } from '../../domain/events/index.js';
import { decideOperation, operationDocuments } from '../../domain/operation/decide.js';
import { evolveOperation } from '../../domain/operation/evolve.js';
import { unknownRules } from '../../domain/operation/rules.js';
import { type OperationState, startOperation } from '../../domain/operation/state.js';
import type { BlobReader } from './recorded-documents.js';
import { type ReplayedDecider, Replayer, stepOf, type StreamReplay } from './replayer.js';

export type { BlobReader, StreamReplay };

export interface Replay extends StreamReplay {
  operation: string;
}

/** These are the application's decider's. To the operation they are input. */
const RULED_ELSEWHERE = new Set<string>(['SyncRequested', 'OperationStarted', 'SyncSuperseded', 'OperationReleased']);

/** Makes every decision of a stream that has one decider again. `envelopes` are that stream's, from its first. */
export async function replayStream<State extends Versioned>(
  decider: Decider<State, unknown>,
  envelopes: Envelope[],
  readBlob: BlobReader,
): Promise<StreamReplay> {
  const events = asEvents(envelopes);
  if (!events[0]) return refusal('incomplete', 'The stream has no events');
  return new Replayer(decider, decider.initialState(events[0].stream), events, readBlob).run();
}

/** An operation names all that it starts from, so it needs only the events from its start to its end. */
export async function replayOperation(envelopes: Envelope[], operation: string, readBlob: BlobReader): Promise<Replay> {
  const stream = asEvents(envelopes);
  const start = stream.find((event) => event.type === 'OperationStarted' && event.operation === operation);
  if (start?.type !== 'OperationStarted') return { operation, ...refusal('incomplete', whyNoStart(stream, operation)) };
  const state = startOperation(start);
  const unknown = unknownRules(state);
  if (unknown) return { operation, ...refusal('rules-changed', unknown) };

  const later = stream.filter((event) => event.stream === start.stream && event.version > start.version);
  const end = later.findIndex((event) => event.operation === operation && isEnd(event));
  const events = end === -1 ? later : later.slice(0, end + 1);
  const roleOf = (digest: string): string | undefined => roleIn([start, ...events], digest);
  const replay = await new Replayer({ ...deciderOf(operation), roleOf }, state, events, readBlob).run();

  const remarks: Partial<Record<Replay['verdict'], string>> = {
    match: end === -1 ? '; the operation has not ended' : '',
    differs: `, under version ${start.data.rules} of the rules`,
  };
  const message = replay.message + (remarks[replay.verdict] ?? '');
  return { operation, ...replay, message, steps: [stepOf(start, 'input'), ...replay.steps] };
}

function deciderOf(operation: string): ReplayedDecider<OperationState> {
  const planOf = (event: Event): Digest | undefined =>
    event.type === 'PlanCreated' && event.operation === operation ? event.data.plan : undefined;
  return {
    foldedDocuments: (event) => [planOf(event)],
    evolve: evolveOperation,
    documents: operationDocuments,
    decide: decideOperation,
    isOwn: (event) => event.operation === operation && !RULED_ELSEWHERE.has(event.type),
    writtenDocuments: (event) => [isEnd(event) ? event.data.results : planOf(event)],
    expand: (draft, documents) =>
      isEnd(draft) ? { ...draft.data, results: documents.read(draft.data.results) } : null,
  };
}

function roleIn(events: Event[], digest: string): string | undefined {
  for (const event of events) {
    const render =
      event.type === 'OperationStarted' ? event.data.render : event.type === 'ManifestsRendered' && event.data;
    if (render && render.manifests === digest) return 'the index of its manifests';
    if (event.type === 'PlanCreated' && event.data.plan === digest) return 'its plan';
    if (isEnd(event) && event.data.results === digest) return 'its results';
  }
  return undefined;
}

function isEnd<T extends Draft>(draft: T): draft is Extract<T, { type: 'OperationSucceeded' | 'OperationFailed' }> {
  return draft.type === 'OperationSucceeded' || draft.type === 'OperationFailed';
}

function whyNoStart(stream: Event[], id: string): string {
  return stream.some(({ type, operation }) => type === 'SyncObserved' && operation === id)
    ? 'This sync is known only from a status, so it has no decisions to replay'
    : 'The start of the operation is not among the events';
}

function refusal(verdict: StreamReplay['verdict'], message: string): StreamReplay {
  return { verdict, message, decisions: 0, steps: [] };
}
