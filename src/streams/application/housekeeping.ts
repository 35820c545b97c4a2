import { sealedManifests, stillNeeded } from '../../domain/application/sealed.js';
import type { ApplicationState } from '../../domain/application/state.js';
import { ACTORS, type Draft } from '../../domain/events/index.js';
import { fingerprint } from '../../lib/json.js';
import { type ApplicationId, applicationStream } from '../../domain/streams.js';
import { later } from '../../lib/time.js';
import type { Store } from '../../infra/log/store.js';
import type { Runtime } from '../../app/runtime.js';
import { MissingDocumentError } from '../store/documents.js';
import { saveSnapshot, startingState } from './load-state.js';
import type { Recorder } from '../store/recorder.js';

const EVENTS_PER_SNAPSHOT = 24;
const AFTER_FAULT_MS = 15_000;

/** What a worker holds of a stream between two drives. All of it can be had again from the database. */
export interface Held {
  state: ApplicationState;
  snapshotVersion: number;
  hasCheckedSealed: boolean;
  /** Names the sealed values that were last kept. */
  keptSealed?: string;
}

export async function loadHeld(store: Store, id: ApplicationId): Promise<Held> {
  const state = await startingState(store, id);
  return { state, snapshotVersion: state.version, hasCheckedSealed: false };
}

/** A database that was rebuilt from Kafka has every event, and no sealed value. Looks once each time a stream is loaded. */
export async function findLostSecrets(store: Store, held: Held, { documents, stream }: Recorder): Promise<Draft[]> {
  const { state, hasCheckedSealed } = held;
  held.hasCheckedSealed = true;
  if (hasCheckedSealed || !state.present || state.secretsLost || !state.render) return [];
  await documents.load([state.render.output]);
  const needed = new Set(sealedManifests(state.render, documents));
  const count = needed.size - (await store.sealed.read(stream, [...needed])).size;
  return count > 0 ? [{ type: 'SealedValuesLost', data: { count } }] : [];
}

/** Deletes the sealed values that nothing needs any more, and saves a snapshot now and then. */
export async function cleanUpAtRest(store: Store, held: Held, { documents, stream }: Recorder): Promise<void> {
  const { state } = held;
  await documents.load([state.render?.output, state.operation?.render?.output]);
  const needed = stillNeeded(state, documents);
  const kept = fingerprint([needed, state.lastOperation?.id]);
  if (kept !== held.keptSealed) await store.sealed.keepOnly(stream, needed, state.version);
  held.keptSealed = kept;

  if (state.operation || state.version - held.snapshotVersion < EVENTS_PER_SNAPSHOT) return;
  held.snapshotVersion = state.version;
  await saveSnapshot(store, state);
}

/** Shows a lasting fault on the application, and slows its retries. The error's own words could quote anything, so they stay out. */
export async function reportFault(
  runtime: Runtime,
  state: ApplicationState,
  epoch: number,
  error: unknown,
): Promise<void> {
  const stream = applicationStream(state.id);
  const message =
    error instanceof MissingDocumentError
      ? error.message
      : "synclog met an error of its own; a worker's output has the details";
  const events: Draft[] =
    state.conditions.UnknownError?.message === message
      ? []
      : [{ type: 'ConditionSet', data: { basedOn: state.version, type: 'UnknownError', message } }];
  const [recorded] = await runtime.recorder(stream, { epoch }).append(events, { actor: ACTORS.worker });
  const wakeAt = later(new Date().toISOString(), AFTER_FAULT_MS);
  await runtime.store.log.rest(stream, { epoch, version: recorded?.version ?? state.version, wakeAt });
}
