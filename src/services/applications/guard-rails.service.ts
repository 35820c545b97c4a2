import { Injectable } from '@nestjs/common';
import type {
  ApplicationSelection,
  BodyOf,
  Deletions,
  DependencyGraph,
  PauseBody,
  PauseState,
} from '../../contract/index.js';
import type { Action } from '../../domain/access/subject.js';
import { deletionsBeyond } from '../../domain/agreement.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Draft } from '../../domain/events/index.js';
import { holdsDeletions } from '../../domain/gap/state.js';
import { awaitedDeletions } from '../../domain/operation/state.js';
import { formatRef } from '../../domain/resource.js';
import { applicationStream, qualifiedName } from '../../domain/streams.js';
import { FencedError } from '../../infra/log/event-log.js';
import { listSome } from '../../lib/text.js';
import { later } from '../../lib/time.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { graphNodeOf } from '../../streams/application/graph.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { Recorders } from '../../streams/store/recorder.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { Refusals } from '../access/refusals.js';
import { ApiError } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { type ApplicationRef, Catalog } from './catalog.js';

const MOST_APPENDS = 50;

/** Pauses, approvals and the dependency graph. */
@Injectable()
export class GuardRailsService {
  constructor(
    private readonly applications: ApplicationIndex,
    private readonly documents: DocumentCache,
    private readonly recorders: Recorders,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly authorizer: Authorizer,
    private readonly refusals: Refusals,
  ) {}

  pause(caller: Caller, ref: ApplicationRef, { reason, seconds }: PauseBody): Promise<PauseState> {
    const until = seconds === undefined ? undefined : later(new Date().toISOString(), seconds * 1000);
    return this.act(caller, ref, { action: 'pause', right: 'sync' }, (state) =>
      this.changePause(caller, state, [{ type: 'ApplicationPaused', data: { reason, until } }]),
    );
  }

  resume(caller: Caller, ref: ApplicationRef, reason?: string): Promise<PauseState> {
    return this.act(caller, ref, { action: 'resume', right: 'sync' }, (state) =>
      this.changePause(caller, state, state.pause ? [{ type: 'ApplicationResumed', data: { reason } }] : []),
    );
  }

  /** It takes the right that approving a deletion does. */
  resumeDeletions(caller: Caller, ref: ApplicationRef, reason?: string): Promise<PauseState> {
    return this.act(caller, ref, { action: 'resume', right: 'update' }, (state) =>
      this.changePause(caller, state, holdsDeletions(state) ? [{ type: 'DeletionsResumed', data: { reason } }] : []),
    );
  }

  async deletions(caller: Caller, ref: ApplicationRef): Promise<Deletions> {
    return waitingIn(await this.catalog.find(caller, ref));
  }

  /** It takes the right that writing the annotation would. It is appended only to the very state that was looked at. */
  approve(caller: Caller, ref: ApplicationRef, shown: BodyOf<'approveDeletions'>): Promise<Deletions> {
    return this.act(caller, ref, { action: 'approve', right: 'update' }, async (state) => {
      for (let tries = 0; tries < MOST_APPENDS; tries++) {
        const waiting = waitingIn(state);
        const { operation, resources } = waiting;
        if (operation !== shown.operation)
          throw new ApiError('precondition', `operation ${shown.operation} does not wait for approval`);
        const unseen = deletionsBeyond({ deletions: shown.resources }, resources).map(formatRef);
        if (unseen.length > 0) throw new ApiError('precondition', `it would also delete ${listSome(unseen, ', ')}`);
        const approval: Draft = { type: 'DeletionApproved', data: { count: resources.length, reason: shown.reason } };
        try {
          const recorder = this.recorders.open(applicationStream(state.id), { version: state.version });
          await recorder.append([approval], { actor: caller.actor, operation });
          return waiting;
        } catch (error) {
          if (!(error instanceof FencedError)) throw error;
          await this.models.applications.fully();
        }
      }
      throw new ApiError('busy', 'the application keeps changing; ask again');
    });
  }

  /** An edge is as its dependent has it on record, so it tells no more than that one's condition does. */
  async graph(caller: Caller, selection: ApplicationSelection): Promise<DependencyGraph> {
    await this.models.applications.briefly();
    const all = this.applications.all();
    const dependents = new Map<string, DependencyGraph['items'][number]['dependencies']>();
    for (const state of await this.catalog.selector(
      caller,
      selection,
    )(all.filter(({ dependencies }) => dependencies))) {
      const { dependsOn = [] } = (await graphNodeOf(state, this.documents)) ?? {};
      const dependencies = state.dependencies?.dependencies.filter(({ name }) => dependsOn.includes(name)) ?? [];
      if (dependencies.length > 0) dependents.set(qualifiedName(state.id), dependencies);
    }
    const named = new Set([...dependents].flatMap(([name, edges]) => [name, ...edges.map((edge) => edge.name)]));
    const shown = await this.catalog.selector(caller, {})(all.filter(({ id }) => named.has(qualifiedName(id))));
    const items = shown.map(({ id, status, conditions }) => ({
      application: qualifiedName(id),
      sync: status?.sync ?? 'Unknown',
      health: status?.health ?? 'Unknown',
      waiting: conditions.DependencyNotReady !== undefined,
      dependencies: dependents.get(qualifiedName(id)) ?? [],
    }));
    return { items: items.sort((a, b) => (a.application < b.application ? -1 : 1)) };
  }

  private async changePause(caller: Caller, state: ApplicationState, events: Draft[]): Promise<PauseState> {
    if (events.length > 0) {
      await this.recorders.open(applicationStream(state.id)).append(events, { actor: caller.actor });
      await this.models.applications.fully();
    }
    return { application: qualifiedName(state.id), pause: state.pause, changed: events.length > 0 };
  }

  private act<T>(
    caller: Caller,
    ref: ApplicationRef,
    { action, right }: { action: string; right: Action },
    perform: (state: ApplicationState) => Promise<T>,
  ): Promise<T> {
    return this.refusals.recording({ caller, action, application: this.catalog.idOf(ref) }, async () => {
      await this.models.applications.fully();
      const state = await this.catalog.find(caller, ref);
      await this.authorizer.require(caller, right, await this.catalog.subject(state), action);
      return perform(state);
    });
  }
}

export function waitingIn({ operation }: ApplicationState): Deletions {
  if (operation?.attempt.waiting?.on?.reason !== 'Confirmation') return { operation: null, resources: [] };
  return { operation: operation.id, resources: awaitedDeletions(operation).map(({ resource }) => resource) };
}
