import { Inject, Injectable } from '@nestjs/common';
import { setDecider } from '../../domain/set/decide.js';
import type { SetState } from '../../domain/set/state.js';
import { idOfStream, SET_STREAMS } from '../../domain/streams.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { Keyring } from '../../infra/keys/keyring.js';
import { SealedValues } from '../../infra/log/sealed-values.js';
import { Inspector } from '../application/effects/inspector.js';
import { Claim } from '../runner/claim.js';
import { type Reconciler, reconcileWith, type StreamKind } from '../runner/stream-kind.js';
import { SetGenerator } from './generator.js';
import { SetEffects } from './set-effects.js';
import { isInScope } from '../../domain/policy/scope.js';

@Injectable()
export class SetKind implements StreamKind<SetState> {
  readonly prefix = SET_STREAMS;
  readonly aggregate = setDecider;
  private readonly kept = new WeakMap<SetState, string>();

  constructor(
    private readonly clusters: Clusters,
    private readonly generator: SetGenerator,
    private readonly inspector: Inspector,
    private readonly keyring: Keyring,
    private readonly sealed: SealedValues,
    @Inject(SERVE_OPTIONS) private readonly options: Pick<ServeOptions, 'scope' | 'observe'>,
  ) {}

  isInScope(stream: string): boolean {
    return isInScope(this.options.scope, idOfStream(this.prefix, stream).namespace);
  }

  reconciler(claim: Claim<SetState>): Reconciler {
    const { clusters, generator, inspector, keyring } = this;
    const effects = new SetEffects(claim, { cluster: clusters.local, generator, ignorer: inspector.ignorer, keyring });
    const reconciler = reconcileWith(setDecider, claim, (asked, isRecheck) => effects.perform(asked, isRecheck));
    // With --observe, nothing is taken up until the watcher has recorded the change of control.
    const mustWait = (): boolean => this.options.observe && claim.state.observed?.control === 'driven';
    return {
      next: (now) => (mustWait() ? Promise.resolve({ wakeAt: null }) : reconciler.next(now)),
      atRest: () => this.deleteUnneeded(claim),
    };
  }

  /** A set must not queue behind the first syncs of the Applications that it has just made. */
  isUrgent(): boolean {
    return true;
  }

  sizeOf({ members }: SetState): number {
    return Object.keys(members).length;
  }

  private async deleteUnneeded({ state, recorder }: Claim<SetState>): Promise<void> {
    const { observed, generation } = state;
    const basis = `${observed?.set} ${generation?.applications}`;
    if (this.kept.get(state) === basis) return;
    await recorder.documents.load([generation?.applications]);
    const generated = generation ? recorder.documents.read(generation.applications) : [];
    const needed = [observed?.set ?? [], ...generated.map(({ manifest, sealed }) => (sealed ? manifest : []))].flat();
    await this.sealed.keepOnly(recorder.stream, needed, state.version);
    this.kept.set(state, basis);
  }
}
