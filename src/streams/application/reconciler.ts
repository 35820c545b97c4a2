import { randomUUID } from 'node:crypto';
import { decideApplication } from '../../domain/application/decide.js';
import { addsInformation } from '../../domain/application/deduplicate.js';
import { applicationDocuments, type Lookup, subjectOf } from '../../domain/application/reconcile-stage.js';
import { missedRelease } from '../../domain/application/start.js';
import { type ApplicationState, isDriven } from '../../domain/application/state.js';
import { type Decision, decision, hasWork } from '../../domain/decision.js';
import { describeEvent } from '../../domain/events/describe.js';
import { ACTORS, asEvents, type Draft, type EventType, type Origin } from '../../domain/events/index.js';
import { decideOperation, operationDocuments } from '../../domain/operation/decide.js';
import type { OperationEffect } from '../../domain/operation/effects.js';
import { readInputs } from '../../domain/operation/inputs.js';
import type { OperationState } from '../../domain/operation/state.js';
import { comparisonBasis, readSetup } from '../../domain/setup.js';
import { earliest, later } from '../../lib/time.js';
import { ComparisonCache } from './effects/comparison-cache.js';
import { outcomesOf } from './effects/job.js';
import { lookUp } from './effects/lookups.js';
import { performEffects } from './effects/operation-effects.js';
import type { Runtime } from '../../app/runtime.js';
import { fold, foldFromLog } from './load-state.js';
import type { Recorder } from '../store/recorder.js';
import type { CrashPoints } from './crash-points.js';
import type { Slot } from '../../lib/pool.js';

/** How long an effect may hold a slot. Sources are slow more often, and have limits of their own. */
const PATIENCE_MS = { source: 1_000, cluster: 10_000 };
const STALLED_RECHECK_MS = 2_000;
/** The events that also get a line in our output. */
const MILESTONES = new Set<EventType>([
  'OperationStarted',
  'RetryScheduled',
  'OperationSucceeded',
  'OperationFailed',
  'ConditionSet',
]);

export interface Surroundings {
  runtime: Runtime;
  faults: CrashPoints;
  slot: Slot;
  /** False once the stream is another worker's, or this one is shutting down. */
  mayGoOn(): boolean;
  /** Whether the transport has told of events past this version. */
  hasHeardPast(version: number): boolean;
  onOperationEnded(operation: OperationState, phase: string): void;
}

/** Resting ends a drive with nothing left to do before `wakeAt`. A drive that is cut short leaves its stream due. */
export type Ending = { rests: true; wakeAt: string | null } | { rests: false };

/** One worker's turn at one stream: decide, append, perform the effects, append their outcomes, until nothing is left. */
export class Drive {
  /** From the latest comparison. */
  private comparisons: ComparisonCache | undefined;

  constructor(
    private readonly state: ApplicationState,
    private readonly recorder: Recorder,
    private readonly around: Surroundings,
  ) {}

  async run(due: boolean): Promise<Ending> {
    const { state, around } = this;
    let mayRecheck = due;
    while (around.mayGoOn() && !around.slot.isLeft) {
      if (around.hasHeardPast(state.version)) await this.readOn();
      // With --observe, nothing that was begun before is taken up until the watcher has recorded the change of control.
      if (around.runtime.options.observe && isDriven(state)) return { rests: true, wakeAt: null };

      const release = missedRelease(state);
      if (release) await this.append([release], { actor: ACTORS.worker });

      const { operation } = state;
      const { documents } = this.recorder;
      await documents.load([...applicationDocuments(state), ...(operation ? operationDocuments(operation) : [])]);
      const now = new Date().toISOString();
      const ofOperation = operation ? decideOperation(operation, documents, now) : decision<OperationEffect>();
      const ofApplication = hasWork(ofOperation) ? decision<Lookup>() : this.decideApplication(now);

      if (hasWork(ofOperation) || hasWork(ofApplication)) {
        const isFurther = await (operation && hasWork(ofOperation)
          ? this.stepOperation(operation, ofOperation, now)
          : this.stepApplication(ofApplication, now));
        if (!isFurther) return { rests: true, wakeAt: later(now, STALLED_RECHECK_MS) };
      } else if (mayRecheck && ofOperation.rechecks.length + ofApplication.rechecks.length > 0) {
        mayRecheck = false;
        await this.lookUp(ofApplication.rechecks, true);
        if (operation) await this.performForOperation(operation, ofOperation.rechecks);
      } else {
        return { rests: true, wakeAt: earliest(ofOperation.wakeAt, ofApplication.wakeAt) };
      }
    }
    return { rests: false };
  }

  private decideApplication(now: string): Decision<Lookup> {
    const { scope, syncTimeoutMs } = this.around.runtime.options;
    const environment = { now, newId: randomUUID(), controlNamespace: scope.controlNamespace, syncTimeoutMs };
    return decideApplication(this.state, this.recorder.documents, environment);
  }

  private async stepApplication({ events, effects }: Decision<Lookup>, time: string): Promise<boolean> {
    const decided = await this.append(events, { actor: ACTORS.worker, time });
    return (await this.lookUp(effects, false)) || decided;
  }

  private async lookUp(lookups: Lookup[], isRecheck: boolean): Promise<boolean> {
    const { state, recorder } = this;
    const { runtime, slot } = this.around;
    const subject = subjectOf(state, runtime.options.scope.controlNamespace);
    const setup = subject && lookups.length > 0 && readSetup(subject, recorder.documents);
    if (!setup || 'problems' in setup) return false;

    this.comparisons = new ComparisonCache(comparisonBasis(setup));
    const job = { runtime, recorder, state, setup, findings: this.comparisons };
    const patienceMs = lookups.some(({ type }) => type !== 'Compare') ? PATIENCE_MS.source : PATIENCE_MS.cluster;
    const outcomes = await slot.leaveIfSlow(
      outcomesOf(
        job,
        lookups.map((lookup) => lookUp(job, lookup, isRecheck)),
      ),
      patienceMs,
    );
    const news = isRecheck
      ? outcomes.filter((outcome) => addsInformation(state, outcome, recorder.documents, false))
      : outcomes;
    return this.append(news, { actor: ACTORS.worker });
  }

  private async stepOperation(
    operation: OperationState,
    { events, effects }: Decision<OperationEffect>,
    time: string,
  ): Promise<boolean> {
    const { faults } = this.around;
    const writes = effects.some(({ type }) => type === 'Write');
    const origin = { actor: operation.actor, operation: operation.id };
    if (writes) faults.at('before-intent');
    const decided = await this.append(events, { time, ...origin });
    if (writes) faults.at('after-intent');

    for (const { type, data } of events) {
      if (type === 'OperationSucceeded') this.around.onOperationEnded(operation, 'Succeeded');
      if (type === 'OperationFailed') this.around.onOperationEnded(operation, data.phase);
    }
    return (await this.performForOperation(operation, effects)) || decided;
  }

  private async performForOperation(operation: OperationState, effects: OperationEffect[]): Promise<boolean> {
    if (effects.length === 0) return false;
    const { state, recorder } = this;
    const { runtime, slot, faults } = this.around;
    const inputs = readInputs(operation, recorder.documents);
    if ('problems' in inputs)
      throw new Error(`an operation that cannot run has effects: ${inputs.problems.join('; ')}`);

    const at: CrashPoints['at'] = effects.some(({ type }) => type === 'Write')
      ? (point) => faults.at(point)
      : () => undefined;
    const patienceMs = effects.some(({ type }) => type === 'RenderForOperation')
      ? PATIENCE_MS.source
      : PATIENCE_MS.cluster;
    // A requested sync looks at everything afresh.
    const comparisons = operation.started.target ? this.comparisons : undefined;
    at('before-effect');
    const outcomes = await slot.leaveIfSlow(
      performEffects({ runtime, recorder, state, operation, comparisons, ...inputs }, effects),
      patienceMs,
    );
    at('after-effect');
    const news = outcomes.filter((outcome) => addsInformation(state, outcome, recorder.documents, true));
    at('before-outcome');
    const appended = await this.append(news, { actor: operation.actor, operation: operation.id });
    at('after-outcome');
    return appended;
  }

  /** Tells whether there was anything to append. Facts that others have appended meanwhile are folded in first, in their order. */
  async append(drafts: Draft[], origin: Omit<Origin, 'time'> & { time?: string }): Promise<boolean> {
    if (drafts.length === 0) {
      this.recorder.discard();
      return false;
    }
    const recorded = await this.recorder.append(drafts, origin);
    for (const event of asEvents(recorded).filter(({ type }) => MILESTONES.has(type))) {
      const { stream, operation, type } = event;
      this.around.runtime.logger.info({ stream, operation, event: type }, describeEvent(event));
    }
    if (recorded[0]?.version === this.state.version + 1) await fold(this.state, recorded, this.recorder.documents);
    else await this.readOn();
    return true;
  }

  readOn(): Promise<void> {
    return foldFromLog(this.around.runtime.store, this.state, () => this.recorder.documents);
  }
}
