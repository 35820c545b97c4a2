import { Injectable } from '@nestjs/common';
import type { Application } from '../../contract/index.js';
import { type ApplicationState, isFollowed } from '../../domain/application/state.js';
import { specOf } from '../../domain/setup.js';
import { sourcesOf } from '../../domain/spec/application.js';
import { applicationStream } from '../../domain/streams.js';
import { type Push, pushConcerns } from '../../infra/sources/webhooks.js';
import { filterAsync } from '../../lib/filter-async.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { Recorders } from '../../streams/store/recorder.js';
import { Authorizer } from '../access/authorizer.js';
import { Budget } from '../access/budget.js';
import type { Caller } from '../access/caller.js';
import { Refusals } from '../access/refusals.js';
import { ApiError } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { type ApplicationRef, Catalog } from './catalog.js';
import { Presenter } from './presenter.js';
import { waitUntil } from './wait-until.js';

const LONGEST_WAIT_MS = 30_000;

@Injectable()
export class RefreshService {
  private readonly readersBudget = new Budget({ perCaller: 300, inAll: 3000 });

  constructor(
    private readonly applications: ApplicationIndex,
    private readonly documents: DocumentCache,
    private readonly recorders: Recorders,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly presenter: Presenter,
    private readonly authorizer: Authorizer,
    private readonly refusals: Refusals,
  ) {}

  /** Answers once the status shows the refresh, or after a while. */
  async refresh(caller: Caller, ref: ApplicationRef, hard: boolean): Promise<Application> {
    const state = await this.catalog.find(caller, ref);
    const { id } = state;
    await this.refusals.recording({ caller, action: 'refresh', application: id }, () =>
      this.admit(caller, state, hard),
    );
    if (isFollowed(state)) {
      const [event] = await this.recorders
        .open(applicationStream(id))
        .append([{ type: 'RefreshRequested', data: { hard, cause: 'api' } }], { actor: caller.actor });
      const isShown = async (): Promise<boolean> =>
        !state.present ||
        (state.version >= (event?.version ?? 0) && !(await this.applications.view(state)).reconciling);
      await waitUntil(this.applications, id, isShown, LONGEST_WAIT_MS);
    }
    return this.presenter.present(caller, state);
  }

  /** For a push whose signature has been checked. Gives the number of applications that it concerns. */
  async refreshPushed(push: Push): Promise<number> {
    await this.models.applications.briefly();
    const followed = this.applications.all().filter(isFollowed);
    const concerned = await filterAsync(followed, (state) => this.concerns(push, state));
    const refresh = { type: 'RefreshRequested', data: { hard: false, cause: 'webhook' } } as const;
    const actor = `webhook:${push.provider}`;
    await Promise.all(
      concerned.map(({ id }) => this.recorders.open(applicationStream(id)).append([refresh], { actor })),
    );
    return concerned.length;
  }

  private async admit(caller: Caller, state: ApplicationState, hard: boolean): Promise<void> {
    const subject = await this.catalog.subject(state);
    // It renders again, which rolls the passwords that a chart draws.
    if (hard) return this.authorizer.require(caller, ['sync', 'update'], subject, 'a hard refresh');
    const { sync, update } = await this.presenter.abilities(caller, state);
    if (!sync && !update && !this.readersBudget.spend(caller.actor)) {
      throw new ApiError('busy', 'too many refreshes; try later');
    }
  }

  private async concerns(push: Push, { observed, remoteBases }: ApplicationState): Promise<boolean> {
    if (remoteBases?.bases.some((base) => pushConcerns(push, base))) return true;
    const document = observed && (await this.documents.find(observed.application));
    const reading = document && specOf(document);
    return !!reading && 'spec' in reading && sourcesOf(reading.spec).some((source) => pushConcerns(push, source));
  }
}
