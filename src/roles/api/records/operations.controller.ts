import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import { replayOperation } from '../../../services/audit/replay.js';
import type { Envelope } from '../../../domain/events/envelope.js';
import { repeatDryRuns } from '../../../streams/application/effects/preview.js';
import type { HistoryFilter, Visibility } from '../../../streams/projections/filters.js';
import { Runtime } from '../../../app/runtime.js';
import type { Caller } from '../../../services/access/caller.js';
import {
  type DriftPage,
  type DryRuns,
  type Explanation,
  type HistoryPage,
  type HistorySelection,
  LIMITS,
  type OperationDetail,
  type Replay,
  type Stats,
} from '../../../contract/index.js';
import { sendChunks } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { Workload } from '../http/workload.js';
import { ReadModels } from '../read-models.js';
import { operationNotFound, RecordVisibility } from './visibility.js';

@Controller()
export class OperationsController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly visibility: RecordVisibility,
    private readonly workload: Workload,
  ) {}

  @Serves('listOperations')
  async list(@Checked() { caller, query }: Call<'listOperations'>): Promise<HistoryPage> {
    const { items, next } = await this.models.queries.history(...(await this.question(caller, query)), query);
    return { items, nextCursor: next };
  }

  @Serves('operationsCsv')
  async csv(@Checked() { caller, query }: Call<'operationsCsv'>, @Res() response: Response): Promise<void> {
    const { historyCsv } = await import('../../../streams/projections/csv.js');
    const { queries } = this.models;
    const question = await this.question(caller, query);
    async function* pages(): AsyncGenerator<string> {
      let cursor: string | undefined;
      do {
        const { items, next } = await queries.history(...question, { limit: LIMITS.largestPage, cursor });
        yield historyCsv(items, { header: cursor === undefined });
        cursor = next ?? undefined;
      } while (cursor);
    }
    await this.workload.run(caller, () => sendChunks(response.attachment('history.csv'), pages()));
  }

  @Serves('stats')
  async stats(@Checked() { caller, query }: Call<'stats'>): Promise<Stats> {
    const [visibility, filter] = await this.question(caller, query);
    return this.workload.run(caller, () => this.models.queries.stats(visibility, { ...filter, by: query.by }));
  }

  @Serves('listDrift')
  async drift(@Checked() { caller, query }: Call<'listDrift'>): Promise<DriftPage> {
    const narrowing = this.visibility.narrowing(query);
    const visibility = await this.visibility.ofHistory(caller, narrowing);
    const { items, next } = await this.models.queries.drift(visibility, { ...query, application: narrowing.id }, query);
    return { items, nextCursor: next };
  }

  @Serves('getOperation')
  get(@Checked() { caller, params }: Call<'getOperation'>): Promise<OperationDetail> {
    return this.visibility.operation(caller, params.id);
  }

  @Serves('explain')
  async explain(@Checked() { caller, params }: Call<'explain'>): Promise<Explanation> {
    const visibility = await this.visibility.ofHistory(caller);
    const explanation = await this.workload.run(caller, () => this.models.queries.explain(visibility, params.id));
    if (!explanation) throw operationNotFound(params.id);
    return explanation;
  }

  @Serves('replay')
  async replay(@Checked() { caller, params }: Call<'replay'>): Promise<Replay> {
    const operation = await this.visibility.operation(caller, params.id);
    const readBlob = async (digest: string): Promise<Uint8Array | undefined> =>
      (await this.runtime.store.blobs.read([digest])).get(digest)?.bytes;
    return this.workload.run(caller, async () =>
      replayOperation(await this.eventsOf(operation), operation.id, readBlob),
    );
  }

  @Serves('repeatDryRuns')
  async dryRuns(@Checked() { caller, params }: Call<'repeatDryRuns'>): Promise<DryRuns> {
    const operation = await this.visibility.operation(caller, params.id);
    await Promise.all([this.models.config(), this.models.applications.fully()]);
    return this.workload.run(caller, async () => {
      const events = (await this.eventsOf(operation)).filter((event) => event.operation === operation.id);
      return { operation: operation.id, results: await repeatDryRuns(this.runtime.effects, events) };
    });
  }

  private async question(caller: Caller, query: HistorySelection): Promise<[Visibility, HistoryFilter]> {
    const narrowing = this.visibility.narrowing(query);
    const visibility = await this.visibility.ofHistory(caller, narrowing);
    return [visibility, { ...query, application: narrowing.id, phases: query.phase }];
  }

  /** The run of the stream that holds the operation, with what was observed meanwhile. */
  private eventsOf({ stream, firstVersion, lastVersion }: OperationDetail): Promise<Envelope[]> {
    return this.runtime.store.log.readStream(stream, { after: firstVersion - 1, until: lastVersion });
  }
}
