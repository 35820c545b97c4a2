import { Inject, Injectable } from '@nestjs/common';
import { type ApplicationState, resourcesOf } from '../../domain/application/state.js';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Draft } from '../../domain/events/index.js';
import { isInScope } from '../../domain/policy/scope.js';
import { APPLICATION_STREAMS, idOfStream } from '../../domain/streams.js';
import { SERVE_OPTIONS } from '../../infra/config/options.js';
import { CommonRules } from '../../infra/log/common-rules.js';
import { SealedValues } from '../../infra/log/sealed-values.js';
import { textAt, valueAt } from '../../lib/json.js';
import type { Claim } from '../runner/claim.js';
import type { Reconciler, StreamKind } from '../runner/stream-kind.js';
import { MissingDocumentError } from '../store/documents.js';
import { crashPointsFrom } from './crash-points.js';
import { EffectDeps } from './effects/deps.js';
import { SealedValueKeeper } from './sealed-value-keeper.js';
import { applicationAggregate } from './load-state.js';
import { ApplicationReconciler, type ReconcilerDeps, type ReconcilerOptions } from './reconciler.js';
import { SyncMetrics } from './sync-metrics.js';
import { VanishedApplications } from './vanished.js';

@Injectable()
export class ApplicationKind implements StreamKind<ApplicationState> {
  readonly prefix = APPLICATION_STREAMS;
  readonly aggregate = applicationAggregate;
  private readonly shared: ReconcilerDeps;

  constructor(
    @Inject(SERVE_OPTIONS) options: ReconcilerOptions,
    deps: EffectDeps,
    sealed: SealedValues,
    metrics: SyncMetrics,
    rules: CommonRules,
    vanished: VanishedApplications,
  ) {
    const crashPoints = crashPointsFrom(process.env.SYNCLOG_TEST_FAULTS_DIR);
    this.shared = { options, deps, metrics, rules, vanished, crashPoints, sealedValues: new SealedValueKeeper(sealed) };
  }

  isInScope(stream: string): boolean {
    return isInScope(this.shared.options.scope, idOfStream(this.prefix, stream).namespace);
  }

  reconciler(claim: Claim<ApplicationState>): Reconciler {
    return new ApplicationReconciler(claim, this.shared);
  }

  isUrgent({ type, data }: Envelope): boolean {
    if (type === 'RefreshRequested') return ['annotation', 'api'].includes(textAt(data, 'cause') ?? '');
    return type === 'TerminateRequested' || (type === 'SyncRequested' && valueAt(data, 'basedOn') === undefined);
  }

  sizeOf(state: ApplicationState): number {
    return Object.keys(resourcesOf(state)).length;
  }

  /** A running operation is rebuilt from its own events. */
  maySnapshot(state: ApplicationState): boolean {
    return !state.operation;
  }

  /** The error's own words could quote anything, so they stay out. */
  describeFault(state: ApplicationState, error: unknown): Draft[] {
    const message =
      error instanceof MissingDocumentError
        ? error.message
        : "synclog met an error of its own; a worker's output has the details";
    if (state.conditions.UnknownError?.message === message) return [];
    return [{ type: 'ConditionSet', data: { basedOn: state.version, type: 'UnknownError', message } }];
  }
}
