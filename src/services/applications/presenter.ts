import { Injectable } from '@nestjs/common';
import type { Abilities, Application, ApplicationSummary } from '../../contract/index.js';
import type { ApplicationState } from '../../domain/application/state.js';
import { qualifiedName } from '../../domain/streams.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { ReadModels } from '../read-models.js';
import { Catalog } from './catalog.js';
import { pendingOperation, summaryOf } from './outline.js';

const RECENT_OPERATIONS = 10;

/** Gives the API's shapes to applications that the caller is known to see. */
@Injectable()
export class Presenter {
  constructor(
    private readonly applications: ApplicationIndex,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly authorizer: Authorizer,
  ) {}

  async present(caller: Caller, state: ApplicationState, { inList = false } = {}): Promise<Application> {
    const can = await this.abilities(caller, state, { inList });
    // The state is live. A caller that waits for an operation to end must never see that before the status has it.
    for (;;) {
      const { version } = state;
      const { automated } = await this.catalog.outline(state);
      const { object, reconciling } = await this.applications.view(state);
      const synclog = {
        version,
        reconciling,
        control: state.observed?.control ?? 'released',
        automated,
        operation: pendingOperation(state),
        lastOperation: state.lastOperation?.id ?? null,
        history: state.history.map(({ id, operation }) => ({ id, operation })),
        manifests: state.render?.manifests ?? null,
        can,
      };
      if (state.version === version) return { ...object, spec: object.spec as Application['spec'], synclog };
    }
  }

  async summarize(states: ApplicationState[]): Promise<ApplicationSummary[]> {
    const ids = states.map(({ id }) => id);
    const visibility = { namespaces: [...new Set(ids.map(({ namespace }) => namespace))], streams: [] };
    const recent = await this.models.queries.recentOperations(visibility, ids, RECENT_OPERATIONS);
    return Promise.all(
      states.map(async (state) =>
        summaryOf(state, await this.catalog.outline(state), recent[qualifiedName(state.id)] ?? []),
      ),
    );
  }

  async abilities(caller: Caller, state: ApplicationState, { inList = false } = {}): Promise<Abilities> {
    const subject = await this.catalog.subject(state);
    const [sync, update] = await Promise.all([
      this.authorizer.allows(caller, 'sync', subject, { inList }),
      this.authorizer.allows(caller, 'update', subject, { inList }),
    ]);
    return { sync, update };
  }
}
