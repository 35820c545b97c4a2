import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { ApplicationState } from '../../domain/application/state.js';
import { applicationDocuments } from '../../domain/application/reconcile-stage.js';
import { operationStatusDocuments } from '../../domain/application/status-operation.js';
import { asEvents, type Event } from '../../domain/events/index.js';
import type { NoticeConfig } from '../../domain/notice/config.js';
import type { Notice } from '../../domain/notice/judge.js';
import { applicationMoment, type Moment, setMoment } from '../../domain/notice/moment.js';
import { type RenderedNotice, renderNotice } from '../../domain/notice/render.js';
import { withShownOperation } from '../../domain/notice/shown-status.js';
import { type Ask, projectOf, variablesOf, withReceiver } from '../../domain/notice/variables.js';
import type { Scope } from '../../domain/policy/scope.js';
import { setDecider } from '../../domain/set/decide.js';
import type { ApplicationDocument } from '../../domain/spec/application.js';
import { applicationOf, projectStream } from '../../domain/streams.js';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SCOPE } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { type Dict, TemplateError } from '../../lib/go-template/index.js';
import { type JsonObject, listAt } from '../../lib/json.js';
import { loadState } from '../application/load-state.js';
import { viewOf } from '../application/view.js';
import { DocumentCache } from '../store/documents.js';
import { StreamFold } from '../store/fold.js';
import { eventsBefore } from './queries.js';
import { RepositoryAnswers } from './repository-answers.js';

/** Counted in resources, with ten more for each moment. */
const KEPT_SIZE = 30_000;

export type Project = Pick<ApplicationDocument, 'metadata'> & JsonObject;

/** Makes moments from the log, and renders notices from them. */
@Injectable()
export class Moments {
  /** Those with notices on their way, by position. One that is not here is folded again. */
  private readonly kept = new LRUCache<number, { moment: Moment; project: Project }>({
    maxSize: KEPT_SIZE,
    sizeCalculation: ({ moment }) => 10 + listAt(moment.app, 'status', 'resources').length,
  });

  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly cache: DocumentCache,
    private readonly control: ControlConfig,
    readonly answers: RepositoryAnswers,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {
    cache.onRedacted(() => this.kept.clear());
  }

  /** `folded` has the event folded in. */
  async of(folded: ApplicationState, event: Event, wasImported = false): Promise<Moment | null> {
    const { controlNamespace } = this.scope;
    const state = withShownOperation(folded);
    const { object } = await viewOf(state, this.cache, controlNamespace);
    const documents = this.cache.open();
    await documents.load([...applicationDocuments(state), ...operationStatusDocuments(state)]);
    return applicationMoment(state, event, object, documents, { controlNamespace, wasImported });
  }

  async at(event: Event): Promise<Moment | null> {
    const { store, cache } = this;
    const open = (): ReturnType<DocumentCache['open']> => cache.open();
    const id = applicationOf(event.stream);
    if (id) return this.of(await loadState(store, id, open, event.version), event);
    if (event.type !== 'DeletionHeld') return null;
    const state = await new StreamFold(store, setDecider, event.stream).load(open, event.version);
    return setMoment(state, event, state.observed ? await cache.find(state.observed.set) : undefined);
  }

  /** By position, since the times of two processes' events need not be in the log's order. */
  async projectAt(name: string, position: number): Promise<Project> {
    const { controlNamespace: namespace } = this.scope;
    const [seen] = await eventsBefore(this.store.db, projectStream(namespace, name), ['ProjectObserved'], position + 1);
    const document = seen && (await this.cache.find(seen.data.project));
    const metadata = { name, namespace, ...document?.metadata };
    return { metadata, spec: document?.spec ?? {} };
  }

  variables(moment: Moment, project: Project, { context }: NoticeConfig, ask: Ask, now: () => Date): Dict {
    const { url = '' } = this.control.configMapData('argocd-cm');
    return variablesOf(moment, { context, project, url, now, ask });
  }

  keep(moment: Moment, project: Project): void {
    this.kept.set(moment.event.position, { moment, project });
  }

  /** With the templates as they are now, so that a broken one can be mended and its notice resent. Throws `TemplateError`. */
  async render(
    { cause, receiver, templates }: Notice,
    config: NoticeConfig,
    secrets = config.secrets,
  ): Promise<RenderedNotice> {
    const { moment, project } = this.kept.get(cause.position) ?? (await this.load(cause));
    return this.answers.provide((ask) => {
      const variables = this.variables(moment, project, config, ask, () => new Date());
      const { service, recipient } = receiver;
      return renderNotice(config, templates, service, withReceiver(variables, service, recipient, secrets));
    });
  }

  private async load({ stream, version, position }: Notice['cause']): Promise<{ moment: Moment; project: Project }> {
    const [event] = asEvents(await this.store.log.readStream(stream, { after: version - 1, limit: 1 }));
    const moment = event && (await this.at(event));
    if (!moment) throw new TemplateError('the event that it tells of is not in the log');
    return { moment, project: await this.projectAt(projectOf(moment), position) };
  }
}
