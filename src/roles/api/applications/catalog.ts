import { Injectable } from '@nestjs/common';
import type { ApplicationState } from '../../../domain/application/state.js';
import { type LabelSelector, parseLabelSelector } from '../../../domain/label-selector.js';
import { normalizeRepositoryUrl } from '../../../domain/repository-url.js';
import { readSetup, type Problems, type Setup } from '../../../domain/setup.js';
import { applicationDocuments, subjectOf } from '../../../domain/application/reconcile-stage.js';
import { type ApplicationId, qualifiedName } from '../../../domain/streams.js';
import { messageOf } from '../../../lib/logger.js';
import { Runtime } from '../../../app/runtime.js';
import { MissingDocumentError } from '../../../streams/store/documents.js';
import type { Caller } from '../../../services/access/caller.js';
import { applicationNotFound, filterAsync, Rights } from '../access/rights.js';
import type { Abilities, Application, ApplicationSelection, ApplicationSummary } from '../../../contract/index.js';
import { invalidInput } from '../../../services/errors.js';
import { ReadModels } from '../read-models.js';
import { type Outline, outlineOf, pendingOperation, summaryOf } from './outline.js';

const RECENT_OPERATIONS = 10;

interface Addressed {
  params: { name: string };
  query: { appNamespace?: string };
  body?: { name?: string; appNamespace?: string };
}

/** Which of some applications a caller asked for and may see. */
export type Selector = (states: ApplicationState[]) => Promise<ApplicationState[]>;

/** Finds applications for a caller, and gives them the API's shapes. */
@Injectable()
export class Catalog {
  private readonly outlines = new WeakMap<NonNullable<ApplicationState['observed']>, Outline>();

  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly rights: Rights,
  ) {}

  idOf({ params: { name }, query, body }: Addressed): ApplicationId {
    if (body?.name && body.name !== name) throw invalidInput(['body.name: differs from the name in the path']);
    if (query.appNamespace && body?.appNamespace && query.appNamespace !== body.appNamespace) {
      throw invalidInput(['body.appNamespace: differs from the one in the query']);
    }
    return { namespace: query.appNamespace || body?.appNamespace || this.runtime.options.scope.controlNamespace, name };
  }

  /** With projects, an application of another is not found, as in Argo CD. */
  async find(caller: Caller, id: ApplicationId, projects: (string | undefined)[] = []): Promise<ApplicationState> {
    await Promise.all([this.rights.requireVisible(caller, id), this.models.applications.briefly()]);
    const state = this.runtime.applications.get(id);
    if (!state || !isAmong(projects, (await this.outline(state)).project)) throw applicationNotFound(id);
    return state;
  }

  selector(caller: Caller, selection: ApplicationSelection): Selector {
    const { name, appNamespace, project = [], projects = [], repo, selector = '' } = selection;
    const hasLabels = labelMatcher(selector);
    const isFromRepo = ({ repoURL }: Outline['sources'][number]): boolean =>
      normalizeRepositoryUrl(repoURL) === normalizeRepositoryUrl(repo ?? '');
    const matches = ({ labels, sources, project: own }: Outline): boolean =>
      isAmong([...project, ...projects], own) && hasLabels(labels) && (!repo || sources.some(isFromRepo));
    const ask = name ? 'may' : 'mayInList';
    return async (states) => {
      const named = states.filter(({ id }) => isAmong([name], id.name) && isAmong([appNamespace], id.namespace));
      const outlines = await Promise.all(named.map((state) => this.outline(state)));
      const matching = named.filter((_, index) => outlines[index] && matches(outlines[index]));
      return filterAsync(matching, ({ id }) => this.rights[ask](caller, 'get', id));
    };
  }

  async outline({ observed }: ApplicationState): Promise<Outline> {
    if (!observed) return outlineOf();
    const outline = this.outlines.get(observed) ?? outlineOf(await this.runtime.documents.find(observed.application));
    this.outlines.set(observed, outline);
    return outline;
  }

  async setup(state: ApplicationState): Promise<Setup | Problems> {
    const subject = subjectOf(state, this.runtime.options.scope.controlNamespace);
    if (!subject) return { problems: ['its project and destination have not been read yet'] };
    const documents = this.runtime.documents.open();
    await documents.load(applicationDocuments({ ...state, render: null }));
    try {
      return readSetup(subject, documents);
    } catch (error) {
      if (error instanceof MissingDocumentError) return { problems: [error.message] };
      throw error;
    }
  }

  async present(caller: Caller, state: ApplicationState): Promise<Application> {
    return this.presentWith(await this.rights.abilities(caller, state.id, 'may'), state);
  }

  async presentInList(caller: Caller, state: ApplicationState): Promise<Application> {
    return this.presentWith(await this.rights.abilities(caller, state.id, 'mayInList'), state);
  }

  /** Of applications that the caller is known to see. */
  async summarize(states: ApplicationState[]): Promise<ApplicationSummary[]> {
    const ids = states.map(({ id }) => id);
    const visibility = { namespaces: [...new Set(ids.map(({ namespace }) => namespace))], streams: [] };
    const recent = await this.models.queries.recentOperations(visibility, ids, RECENT_OPERATIONS);
    return Promise.all(
      states.map(async (state) => summaryOf(state, await this.outline(state), recent[qualifiedName(state.id)] ?? [])),
    );
  }

  private async presentWith(can: Abilities, state: ApplicationState): Promise<Application> {
    // The state is live. A caller that waits for an operation to end must never see that before the status has it.
    for (;;) {
      const { version } = state;
      const { automated } = await this.outline(state);
      const { object, reconciling } = await this.runtime.applications.view(state);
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
}

function labelMatcher(selector: string): LabelSelector {
  try {
    return selector === '' ? () => true : parseLabelSelector(selector);
  } catch (error) {
    throw invalidInput([`query.selector: ${messageOf(error)}`]);
  }
}

/** Without any that is given, all are. */
function isAmong(wanted: (string | undefined)[], value: string): boolean {
  return !wanted.some(Boolean) || wanted.includes(value);
}
