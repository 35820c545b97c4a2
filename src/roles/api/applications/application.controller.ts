import { Controller } from '@nestjs/common';
import { resourcesOf } from '../../../domain/application/state.js';
import { qualifiedName } from '../../../domain/streams.js';
import { listSome } from '../../../lib/text.js';
import { previewDiff } from '../../../streams/application/effects/preview.js';
import { Runtime } from '../../../app/runtime.js';
import { loadState } from '../../../streams/application/load-state.js';
import { Refusals } from '../access/refusals.js';
import { applicationNotFound, Rights } from '../access/rights.js';
import type { Application, Diff, PastState, ResourceTree } from '../../../contract/index.js';
import { ApiError, invalidInput } from '../../../services/errors.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { Workload } from '../http/workload.js';
import { ReadModels } from '../read-models.js';
import { Catalog } from './catalog.js';
import { Refresher } from './refresher.js';
import { TreeReader } from './resource-tree.js';

@Controller()
export class ApplicationController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly rights: Rights,
    private readonly refusals: Refusals,
    private readonly refresher: Refresher,
    private readonly workload: Workload,
  ) {}

  @Serves('getApplication')
  async get(@Checked() call: Call<'getApplication'>): Promise<Application> {
    const { refresh, project = [], projects = [] } = call.query;
    const state = await this.catalog.find(call.caller, this.catalog.idOf(call), [...project, ...projects]);
    if (refresh) await this.refresher.refresh(call.caller, state, refresh === 'hard');
    return this.catalog.present(call.caller, state);
  }

  @Serves('diff')
  async diff(@Checked() call: Call<'diff'>): Promise<Diff> {
    const { caller, query } = call;
    const state = await this.catalog.find(caller, this.catalog.idOf(call));
    const revisions = query.revision?.some(Boolean) ? query.revision : undefined;
    if (revisions && revisions.length > (await this.catalog.outline(state)).sources.length) {
      throw invalidInput(['query.revision: is given more often than the application has sources']);
    }
    await this.models.config();
    return this.workload.run(caller, () => previewDiff(this.runtime.effects, state, { revisions }));
  }

  @Serves('diffLocal')
  async diffLocal(@Checked() call: Call<'diffLocal'>): Promise<Diff> {
    const { caller, body } = call;
    const id = this.catalog.idOf(call);
    const state = await this.refusals.recording({ caller, action: 'diff-local', application: id }, async () => {
      const found = await this.catalog.find(caller, id);
      await this.rights.require(caller, ['update'], id, 'a diff of local files');
      return found;
    });
    const localFiles = Object.fromEntries(
      body.files.map(({ path, content }) => [path, Buffer.from(content, 'base64')]),
    );
    await this.models.config();
    return this.workload.run(caller, () => previewDiff(this.runtime.effects, state, { localFiles }));
  }

  @Serves('pastState')
  async pastState(@Checked() call: Call<'pastState'>): Promise<PastState> {
    const { caller, query } = call;
    const { store, documents } = this.runtime;
    const id = this.catalog.idOf(call);
    const visibility = await this.rights.visibility(caller, { id });
    const moment = typeof query.at === 'number' ? { position: query.at } : { time: query.at };
    const last = await this.models.queries.versionAt(visibility, id, moment);
    if (!last) {
      const exists = await this.models.queries.versionAt(visibility, id, { position: Number.MAX_SAFE_INTEGER });
      throw exists
        ? new ApiError('notFound', `the log has nothing of ${qualifiedName(id)} that early`)
        : applicationNotFound(id);
    }
    const state = await this.workload.run(caller, () => loadState(store, id, () => documents.open(), last.version));
    const application = await this.catalog.present(caller, state);
    return { position: last.position, time: last.time, present: state.present, application };
  }

  @Serves('resourceTree')
  async resourceTree(@Checked() call: Call<'resourceTree'>): Promise<ResourceTree> {
    const state = await this.catalog.find(call.caller, this.catalog.idOf(call));
    const setup = await this.catalog.setup(state);
    if ('problems' in setup) return { nodes: [], gaps: [listSome(setup.problems)] };
    await this.models.config();
    const cluster = this.runtime.clusters.get(setup.cluster.server);
    if (!cluster) throw new ApiError('unavailable', `cluster ${setup.cluster.server} is not known to this server`);
    const reader = new TreeReader(cluster, setup, this.runtime.inspector);
    return this.workload.run(call.caller, () => reader.read(Object.values(resourcesOf(state))));
  }
}
