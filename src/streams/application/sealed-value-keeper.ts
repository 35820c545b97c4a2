import { sealedManifests, stillNeeded } from '../../domain/application/sealed.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Draft } from '../../domain/events/index.js';
import type { SealedValues } from '../../infra/log/sealed-values.js';
import { fingerprint } from '../../lib/json.js';
import type { Recorder } from '../store/recorder.js';

/** Looks after applications' sealed values. What it remembers of a state goes when the runner drops that state. */
export class SealedValueKeeper {
  private readonly checked = new WeakSet<ApplicationState>();
  private readonly kept = new WeakMap<ApplicationState, string>();

  constructor(private readonly sealed: SealedValues) {}

  /** A database that was rebuilt from Kafka has every event, and no sealed value. Looks once each time a stream is loaded. */
  async findLost(state: ApplicationState, { documents, stream }: Recorder): Promise<Draft[]> {
    if (this.checked.has(state)) return [];
    this.checked.add(state);
    if (!state.present || state.secretsLost || !state.render) return [];
    await documents.load([state.render.output]);
    const needed = new Set(sealedManifests(state.render, documents));
    const count = needed.size - (await this.sealed.read(stream, [...needed])).size;
    return count > 0 ? [{ type: 'SealedValuesLost', data: { count } }] : [];
  }

  async deleteUnneeded(state: ApplicationState, { documents, stream }: Recorder): Promise<void> {
    await documents.load([state.render?.output, state.operation?.render?.output]);
    const needed = stillNeeded(state, documents);
    const kept = fingerprint([needed, state.lastOperation?.id]);
    if (kept !== this.kept.get(state)) await this.sealed.keepOnly(stream, needed, state.version);
    this.kept.set(state, kept);
  }
}
