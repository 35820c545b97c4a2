import { Inject, Injectable } from '@nestjs/common';
import type { QueryOf } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import { applicationStream, projectStream } from '../../domain/streams.js';
import type { Scope } from '../../domain/policy/scope.js';
import { SCOPE } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { filterAsync } from '../../lib/filter-async.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { checkedTime } from '../../streams/projections/read/conditions.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { MAY_NAME_ANOTHER, OtherApplications } from '../access/other-applications.js';
import { RecordVisibility, visibleIn } from '../access/visibility.js';
import { Workload } from '../access/workload.js';
import { applicationNotFound, Catalog } from '../applications/catalog.js';
import { blobTextsOf, exportBundle, type Run, runWithin } from '../audit/bundle-export.js';
import type { BundleSelection } from '../audit/bundle-format.js';
import { ApiError, invalidInput } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { OperationsService } from './operations.service.js';
import { queryLog } from '../../infra/log/archive/queries.js';

const SYNCED_IN_PROJECT = 'SELECT DISTINCT stream FROM operations WHERE project = $1';

const NAMING_OTHERS = `
  SELECT DISTINCT data::text AS json FROM events WHERE stream = $1 AND version BETWEEN $2 AND $3 AND data::text ~ $4`;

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
    private readonly authorizer: Authorizer,
    private readonly others: OtherApplications,
  ) {}

  async export(
    caller: Caller,
    query: QueryOf<'exportBundle'>,
    send: (lines: AsyncIterable<string>) => Promise<void>,
  ): Promise<void> {
    const selection = await this.selectionOf(caller, query);
    const hashes = await this.addsHashes(caller, query);
    await this.workload.run(caller, async () =>
      send(await exportBundle(this.store, selection, (runs) => this.visibleParts(caller, runs), { hashes })),
    );
  }

  /** They are of everybody's events, and could confirm a guess at one. */
  private async addsHashes(caller: Caller, { hashes, namespace, cluster }: QueryOf<'exportBundle'>): Promise<boolean> {
    if (hashes) await this.authorizer.require(caller, 'get', WHOLE_LOG, 'exporting the hashes of the log');
    return hashes ?? (Boolean(namespace ?? cluster) && this.authorizer.allows(caller, 'get', WHOLE_LOG));
  }

  /** A bundle holds one unbroken run of each stream, as it is stored. So nothing inside a run can be left out or masked. */
  private async visibleParts(caller: Caller, runs: Run[]): Promise<Run[]> {
    if (caller.kind !== 'policy') return runs;
    const { db } = this.store;
    const { streams, spans = [] } = await this.visibility.ofStreams(
      caller,
      runs.map(({ stream }) => stream),
    );
    const [whole, isLimited] = [new Set(streams), await this.authorizer.isLimitedByProject(caller)];
    const parts: Run[] = [];
    for (const run of runs) {
      const own = spans.filter(({ stream }) => stream === run.stream);
      const [part, another] = whole.has(run.stream)
        ? [run]
        : (await Promise.all(own.map((span) => runWithin(db, span, run)))).flat();
      if (!part) continue;
      const refuse = (why: string): never => {
        throw new ApiError(
          'forbidden',
          `permission denied: ${run.stream} ${why} that you may not see; choose a shorter period`,
        );
      };
      if (another) refuse('was for a time in a project');
      if (isLimited && (await this.namesHidden(caller, part))) refuse('names an application');
      parts.push(part);
    }
    return parts;
  }

  /** A comparison's blob may name it although no event of the period does. */
  private async namesHidden(caller: Caller, run: Run): Promise<boolean> {
    const hides = async (json: string): Promise<boolean> => (await this.others.maskJson(caller, json)) !== json;
    const { stream, first, last } = run;
    const naming = await queryLog<{ json: string }>(
      this.store.db,
      { streams: [{ stream, after: first - 1, until: last }] },
      NAMING_OTHERS,
      [stream, first, last, MAY_NAME_ANOTHER],
    );
    for (const { json } of naming) if (await hides(json)) return true;
    for await (const json of blobTextsOf(this.store, run)) if (await hides(json)) return true;
    return false;
  }

  private async selectionOf(caller: Caller, query: QueryOf<'exportBundle'>): Promise<BundleSelection> {
    const { operation, project, since, until, namespace, cluster } = query;
    for (const time of [since, until]) if (time) checkedTime(time);
    const narrowing = this.visibility.narrowing(query);
    if (operation) {
      if (project || since || until || namespace || cluster)
        throw invalidInput(['query.operation: cannot go with project, namespace, cluster, since or until']);
      return { operation: (await this.operations.get(caller, operation, narrowing)).id };
    }
    const visibility = await this.visibility.ofEvents(caller, narrowing);
    const place = { namespace, cluster, since, until };
    const touching =
      (namespace ?? cluster) && (await this.workload.run(caller, () => this.models.queries.streams(visibility, place)));
    const isWanted = visibleIn(touching ? { namespaces: [], streams: touching } : visibility);
    const all = project
      ? await this.streamsOf(project)
      : (await this.store.log.streams('')).map(({ stream }) => stream);
    const streams = all.filter((stream) => isWanted({ stream }));
    if (streams.length > 0) return { streams, since, until };
    throw narrowing.id && !touching
      ? applicationNotFound(narrowing.id)
      : new ApiError('notFound', 'there is nothing to export');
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
