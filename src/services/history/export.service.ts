import { Inject, Injectable } from '@nestjs/common';
import type { QueryOf } from '../../contract/index.js';
import { applicationStream, projectStream } from '../../domain/streams.js';
import type { Scope } from '../../domain/policy/scope.js';
import { SCOPE } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { filterAsync } from '../../lib/filter-async.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { checkedTime } from '../../streams/projections/read/conditions.js';
import type { Caller } from '../access/caller.js';
import { RecordVisibility, visibleIn } from '../access/visibility.js';
import { Workload } from '../access/workload.js';
import { applicationNotFound, Catalog } from '../applications/catalog.js';
import { exportBundle } from '../audit/bundle-export.js';
import type { BundleSelection } from '../audit/bundle-format.js';
import { ApiError, invalidInput } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { OperationsService } from './operations.service.js';

const SYNCED_IN_PROJECT = 'SELECT DISTINCT stream FROM operations WHERE project = $1';

/** Makes bundles of what a caller may see. */
@Injectable()
export class ExportService {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly applications: ApplicationIndex,
    @Inject(SCOPE) private readonly scope: Scope,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly operations: OperationsService,
    private readonly visibility: RecordVisibility,
    private readonly workload: Workload,
  ) {}

  async export(
    caller: Caller,
    query: QueryOf<'exportBundle'>,
    send: (lines: AsyncIterable<string>) => Promise<void>,
  ): Promise<void> {
    const selection = await this.selectionOf(caller, query);
    await this.workload.run(caller, async () => send(await exportBundle(this.store, selection)));
  }

  private async selectionOf(caller: Caller, query: QueryOf<'exportBundle'>): Promise<BundleSelection> {
    const { operation, project, since, until } = query;
    for (const time of [since, until]) if (time) checkedTime(time);
    const narrowing = this.visibility.narrowing(query);
    if (operation) {
      if (project || since || until) throw invalidInput(['query.operation: cannot go with project, since or until']);
      return { operation: (await this.operations.get(caller, operation, narrowing)).id };
    }
    const isVisible = visibleIn(await this.visibility.ofEvents(caller, narrowing));
    const all = project
      ? await this.streamsOf(project)
      : (await this.store.log.streams('')).map(({ stream }) => stream);
    const streams = all.filter((stream) => isVisible({ stream }));
    if (streams.length > 0) return { streams, since, until };
    throw narrowing.id ? applicationNotFound(narrowing.id) : new ApiError('notFound', 'there is nothing to export');
  }

  /** The project's own, and those of the applications that are in it or were synced in it. */
  private async streamsOf(project: string): Promise<string[]> {
    await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
    const members = await filterAsync(
      this.applications.all(),
      async (state) => (await this.catalog.outline(state)).project === project,
    );
    const synced = await this.store.db.query<{ stream: string }>(SYNCED_IN_PROJECT, [project]);
    const streams = [...members.map(({ id }) => applicationStream(id)), ...synced.map(({ stream }) => stream)];
    return [projectStream(this.scope.controlNamespace, project), ...new Set(streams)];
  }
}
