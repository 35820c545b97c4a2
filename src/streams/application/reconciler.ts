import { randomUUID } from 'node:crypto';
import { decideApplication } from '../../domain/application/decide.js';
import { addsInformation } from '../../domain/application/deduplicate.js';
import { foldsPosition } from '../../domain/application/evolve.js';
import { applicationDocuments, type Lookup, subjectOf } from '../../domain/application/reconcile-stage.js';
import { missedRelease } from '../../domain/application/start.js';
import { type ApplicationState, isDriven } from '../../domain/application/state.js';
import { type Decision, decision, hasWork } from '../../domain/decision.js';
import { ACTORS, type Draft } from '../../domain/events/index.js';
import { decideOperation, operationDocuments } from '../../domain/operation/decide.js';
import type { OperationEffect } from '../../domain/operation/effects.js';
import { readInputs } from '../../domain/operation/inputs.js';
import type { OperationState } from '../../domain/operation/state.js';
import { comparisonBasis, readSetup } from '../../domain/setup.js';
import { CommonRules } from '../../infra/log/common-rules.js';
import { earliest } from '../../lib/time.js';
import { ComparisonCache } from './effects/comparison-cache.js';
import { outcomesOf } from './effects/job.js';
import { lookUp } from './effects/lookups.js';
import { performEffects } from './effects/operation-effects.js';
import type { ServeOptions } from '../../infra/config/options.js';
import type { AppendOrigin, Claim } from '../runner/claim.js';
import type { Reconciler, Step } from '../runner/stream-kind.js';
import type { CrashPoint, CrashPoints } from './crash-points.js';
import type { EffectDeps } from './effects/deps.js';
import type { SealedValueKeeper } from './sealed-value-keeper.js';
import type { SyncMetrics } from './sync-metrics.js';
import type { VanishedApplications } from './vanished.js';

/** How long an effect may hold a slot. Sources are slow more often, and have limits of their own. */
const PATIENCE_MS = { source: 1_000, cluster: 10_000 };

export type ReconcilerOptions = Pick<ServeOptions, 'scope' | 'observe' | 'syncTimeoutMs'>;

export interface ReconcilerDeps {
  options: ReconcilerOptions;
  deps: EffectDeps;
  crashPoints: CrashPoints;
  sealedValues: SealedValueKeeper;
  metrics: SyncMetrics;
  rules: CommonRules;
  vanished: VanishedApplications;
}

/** Runs an application's two deciders. The operation's goes first, and the application's speaks when that has nothing to do. */
export class ApplicationReconciler implements Reconciler {
  /** From the latest comparison. */
  private comparisons: ComparisonCache | undefined;
  private hasStagedOutcome = false;

  constructor(
    private readonly claim: Claim<ApplicationState>,
    private readonly shared: ReconcilerDeps,
  ) {}

  async next(now: string): Promise<Step> {
    const { state, recorder } = this.claim;
    const lost = await this.shared.sealedValues.findLost(state, recorder);
    if (lost.length > 0) return this.appending(lost);
    // With --observe, nothing that was begun before is taken up until the watcher has recorded the change of control.
    if (this.shared.options.observe && isDriven(state)) return { wakeAt: null };
    // The log is known to be behind the cluster. The watcher's next event wakes the stream.
    if ((state.present && state.gap?.isUnseen) || this.shared.vanished.has(state)) return { wakeAt: null };
    const release = missedRelease(state);
    if (release) return this.appending([release]);

    const rules = await this.shared.rules.version();
    const { operation } = state;
    const { documents } = recorder;
    await documents.load([...applicationDocuments(state), ...(operation ? operationDocuments(operation) : [])]);
    const ofOperation = operation ? decideOperation(operation, documents, now) : decision<OperationEffect>();
    if (operation && hasWork(ofOperation))
      return { work: () => this.stepOperation(operation, ofOperation, now), wakeAt: null };
    const ofApplication = this.decideApplication(now, rules);
    if (hasWork(ofApplication)) return { work: () => this.stepApplication(ofApplication, now), wakeAt: null };

    const recheck = async (): Promise<void> => {
      await this.lookUp(ofApplication.rechecks, true);
      if (operation) await this.performForOperation(operation, ofOperation.rechecks);
    };
    return {
      recheck: ofOperation.rechecks.length + ofApplication.rechecks.length > 0 ? recheck : undefined,
      wakeAt: earliest(ofOperation.wakeAt, ofApplication.wakeAt),
    };
  }

  atRest(): Promise<void> {
    return this.shared.sealedValues.deleteUnneeded(this.claim.state, this.claim.recorder);
  }

  private appending(events: Draft[]): Step {
    return { work: () => this.claim.append(events, { actor: ACTORS.worker }), wakeAt: null };
  }

  private record(events: Draft[], origin: AppendOrigin): Promise<boolean> {
    return events.some(foldsPosition) ? this.claim.append(events, origin) : this.claim.stage(events, origin);
  }

  private decideApplication(now: string, rules: number): Decision<Lookup> {
    const { scope, syncTimeoutMs } = this.shared.options;
    const environment = { now, newId: randomUUID(), controlNamespace: scope.controlNamespace, syncTimeoutMs, rules };
    return decideApplication(this.claim.state, this.claim.recorder.documents, environment);
  }

  private async stepApplication({ events, effects }: Decision<Lookup>, time: string): Promise<boolean> {
    const decided = await this.record(events, { actor: ACTORS.worker, time });
    return (await this.lookUp(effects, false)) || decided;
  }

  private async lookUp(lookups: Lookup[], isRecheck: boolean): Promise<boolean> {
    const { state, recorder, slot } = this.claim;
    const { deps } = this.shared;
    const subject = subjectOf(state, deps.scope.controlNamespace);
    const setup = subject && lookups.length > 0 && readSetup(subject, recorder.documents);
    if (!setup || 'problems' in setup) return false;

    await this.commitOutcomes();
    this.comparisons = new ComparisonCache(comparisonBasis(setup));
    const job = { deps, recorder, state, setup, comparisons: this.comparisons };
    const patienceMs = lookups.some(({ type }) => type !== 'Compare') ? PATIENCE_MS.source : PATIENCE_MS.cluster;
    const outcomes = await slot.leaveIfSlow(
      outcomesOf(
        job,
        lookups.map((lookup) => lookUp(job, lookup, isRecheck)),
      ),
      patienceMs,
    );
    const changes = isRecheck
      ? outcomes.filter((outcome) => addsInformation(state, outcome, recorder.documents, false))
      : outcomes;
    return this.record(changes, { actor: ACTORS.worker });
  }

  private async stepOperation(
    operation: OperationState,
    { events, effects }: Decision<OperationEffect>,
    time: string,
  ): Promise<boolean> {
    const { crashPoints, metrics } = this.shared;
    const writes = effects.some(({ type }) => type === 'Write');
    const origin = { time, actor: operation.actor, operation: operation.id };
    const count = (): void => {
      for (const { type, data } of events) {
        if (type === 'OperationSucceeded') metrics.countOperation(operation, 'Succeeded');
        if (type === 'OperationFailed') metrics.countOperation(operation, data.phase);
      }
    };
    if (writes) await this.passCommitted('before-intent');
    const decided = await (writes ? this.claim.append(events, origin) : this.claim.stage(events, origin, count));
    if (writes) crashPoints.at('after-intent');
    return (await this.performForOperation(operation, effects)) || decided;
  }

  /** The outcome of a write shares a commit with the decisions that follow from it, but waits for no other effect. */
  private async commitOutcomes(): Promise<void> {
    if (this.hasStagedOutcome) await this.claim.commit();
    this.hasStagedOutcome = false;
  }

  /** These points stand for a crash with all that came before them on record. */
  private async passCommitted(point: CrashPoint): Promise<void> {
    if (!this.shared.crashPoints.isSet(point)) return;
    await this.claim.commit();
    this.shared.crashPoints.at(point);
  }

  private async performForOperation(operation: OperationState, effects: OperationEffect[]): Promise<boolean> {
    if (effects.length === 0) return false;
    const { state, recorder, slot } = this.claim;
    const { deps, crashPoints } = this.shared;
    const inputs = readInputs(operation, recorder.documents);
    if ('problems' in inputs)
      throw new Error(`an operation that cannot run has effects: ${inputs.problems.join('; ')}`);

    const writes = effects.some(({ type }) => type === 'Write');
    const at: CrashPoints['at'] = writes ? (point) => crashPoints.at(point) : () => undefined;
    const patienceMs = effects.some((effect) => !('task' in effect)) ? PATIENCE_MS.source : PATIENCE_MS.cluster;
    // A requested sync looks at everything afresh.
    const comparisons = operation.started.target ? this.comparisons : undefined;
    await this.commitOutcomes();
    at('before-effect');
    const outcomes = await slot.leaveIfSlow(
      performEffects({ deps, recorder, state, operation, comparisons, render: operation.render, ...inputs }, effects),
      patienceMs,
    );
    at('after-effect');
    const changes = outcomes.filter((outcome) => addsInformation(state, outcome, recorder.documents, true));
    at('before-outcome');
    const appended = await this.record(changes, { actor: operation.actor, operation: operation.id });
    this.hasStagedOutcome = writes;
    if (writes) await this.passCommitted('after-outcome');
    return appended;
  }
}
