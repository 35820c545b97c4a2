import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import type { ApplicationState } from '../../../domain/application/state.js';
import type { Request } from '../../../domain/events/syncing.js';
import type { JsonObject } from '../../../lib/json.js';
import type { RequestDocument } from '../../../domain/records.js';
import type { Setup } from '../../../domain/setup.js';
import type { SyncRequest } from '../../../domain/spec/application.js';
import { type ApplicationId, applicationStream, qualifiedName } from '../../../domain/streams.js';
import { listSome } from '../../../lib/text.js';
import { Runtime } from '../../../app/runtime.js';
import { KeyedLimit } from '../../../lib/keyed-limit.js';
import type { Caller } from '../../../services/access/caller.js';
import { Refusals } from '../access/refusals.js';
import { Rights } from '../access/rights.js';
import type { Application, OperationDetail, ResponseOf, RollbackBody } from '../../../contract/index.js';
import { ApiError } from '../../../services/errors.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { ReadModels } from '../read-models.js';
import { Catalog } from './catalog.js';
import { whyCannotSync, whyRequestIsInvalid, whyCannotRollBack } from './preconditions.js';
import { revisionFields, syncRequestOf } from './sync-request.js';
import { waitUntil } from './wait-until.js';

/** A script may sync an Application that it has just made, or terminate a sync that it has just asked for. */
const GRACE_MS = 1500;

type Action = 'sync' | 'rollback' | 'terminate';

function refuseFor(refusal: string | undefined): void {
  if (refusal) throw new ApiError('precondition', refusal);
}

/** Puts people's requests on record. A worker takes them from there. */
@Controller()
export class ActionsController {
  /** So that of two requests at once, the second sees the first. Across replicas both are queued, and run in turn. */
  private readonly inTurn = new KeyedLimit(1);

  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly rights: Rights,
    private readonly refusals: Refusals,
  ) {}

  @Serves('sync')
  sync(@Checked() call: Call<'sync'>): Promise<Application> {
    const { caller, body } = call;
    return this.act('sync', call, async (state) => {
      if (body.manifests?.length) await this.rights.require(caller, ['update'], state.id, 'a sync of given manifests');
      const setup = await this.setupForSync(state);
      return this.request(caller, state, setup, syncRequestOf(body, setup), { trigger: 'manual', reason: body.reason });
    });
  }

  @Serves('rollback')
  rollback(@Checked() call: Call<'rollback'>): Promise<Application> {
    const { prune, dryRun, reason } = call.body;
    return this.act('rollback', call, async (state) => {
      const setup = await this.setupForSync(state);
      const past = await this.pastOperation(state, call.body);
      refuseFor(whyCannotRollBack(past));
      const { sources } = past;
      if (!sources || !(await this.runtime.documents.find(sources))) {
        throw new ApiError('precondition', `the sources of operation ${past.id} have been redacted`);
      }
      const request = { sync: { ...revisionFields(past.revisions), prune, dryRun } };
      return this.request(call.caller, state, setup, request, {
        trigger: 'rollback',
        rollbackOf: past.id,
        sources,
        reason,
      });
    });
  }

  @Serves('terminate')
  terminate(@Checked() call: Call<'terminate'>): Promise<ResponseOf<'terminate'>> {
    return this.act('terminate', call, async ({ id, operation, queue }) => {
      if (!operation) {
        const queued = queue[0] && `operation ${queue[0].id} has not started yet`;
        throw new ApiError('precondition', queued ?? 'no operation is in progress');
      }
      if (operation.started.trigger === 'deletion') {
        throw new ApiError('precondition', "an application's deletion cannot be terminated");
      }
      if (!operation.stop) {
        const origin = { actor: call.caller.actor, operation: operation.id };
        await this.runtime.recorder(applicationStream(id)).append([{ type: 'TerminateRequested', data: {} }], origin);
      }
      return { operation: operation.id };
    });
  }

  private act<T>(
    action: Action,
    call: { [Name in Action]: Call<Name> }[Action],
    perform: (state: ApplicationState) => Promise<T>,
  ): Promise<T> {
    const { caller, body } = call;
    const id = this.catalog.idOf(call);
    return this.refusals.recording({ caller, action, application: id }, async () => {
      await Promise.all([this.rights.requireVisible(caller, id), this.models.applications.briefly()]);
      await waitUntil(this.runtime.applications, id, () => this.isKnown(id, action), GRACE_MS);
      await this.catalog.find(caller, id);
      await this.rights.require(caller, ['sync'], id, action);
      return this.inTurn.run(qualifiedName(id), async () => {
        await this.models.applications.fully();
        return perform(await this.catalog.find(caller, id, [body?.project]));
      });
    });
  }

  private isKnown(id: ApplicationId, action: Action): boolean {
    const state = this.runtime.applications.get(id);
    if (!state?.context) return false;
    return action !== 'terminate' || state.operation !== null || state.queue.length === 0;
  }

  private async setupForSync(state: ApplicationState): Promise<Setup> {
    refuseFor(whyCannotSync(state, await this.catalog.outline(state)));
    const setup = await this.catalog.setup(state);
    if ('problems' in setup)
      throw new ApiError('precondition', `the application is invalid: ${listSome(setup.problems)}`);
    return setup;
  }

  private async pastOperation(state: ApplicationState, { id, operation }: RollbackBody): Promise<OperationDetail> {
    await this.models.history.fully();
    const wanted = operation ?? state.history.find((entry) => entry.id === id)?.operation;
    const visibility = { namespaces: [], streams: [applicationStream(state.id)] };
    const past = wanted && (await this.models.queries.operation(visibility, wanted));
    if (past) return past;
    const missing = operation ? `operation ${operation}` : `entry ${id} in status.history`;
    throw new ApiError('invalid', `application ${qualifiedName(state.id)} has no ${missing}`);
  }

  private async request(
    caller: Caller,
    state: ApplicationState,
    setup: Setup,
    request: SyncRequest,
    about: Omit<Request, 'request'>,
  ): Promise<Application> {
    const isRollback = about.trigger === 'rollback';
    refuseFor(whyRequestIsInvalid(state, setup, request, { isRollback, now: new Date().toISOString() }));
    const origin = { actor: caller.actor, operation: randomUUID() };
    const recorder = this.runtime.recorder(applicationStream(state.id));
    const digest = recorder.vault.storeDocument<RequestDocument>({ operation: request as JsonObject });
    await recorder.append([{ type: 'SyncRequested', data: { ...about, request: digest } }], origin);

    await this.models.applications.briefly();
    const application = await this.catalog.present(caller, state);
    const { sync, ...rest } = recorder.documents.read(digest).operation as Record<string, JsonObject>;
    return {
      ...application,
      operation: { ...rest, sync: { ...sync, manifests: undefined }, initiatedBy: { username: origin.actor } },
      synclog: { ...application.synclog, requestedOperation: origin.operation },
    };
  }
}
