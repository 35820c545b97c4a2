import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import type {
  DriftPage,
  DryRuns,
  Explanation,
  HistoryPage,
  OperationDetail,
  Replay,
  Stats,
} from '../../../contract/index.js';
import { OperationsService } from '../../../services/history/operations.service.js';
import { sendChunks } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class OperationsController {
  constructor(private readonly operations: OperationsService) {}

  @Serves('listOperations')
  list(@Checked() { caller, query }: Call<'listOperations'>): Promise<HistoryPage> {
    return this.operations.list(caller, query);
  }

  @Serves('operationsCsv')
  csv(@Checked() { caller, query }: Call<'operationsCsv'>, @Res() response: Response): Promise<void> {
    return this.operations.csv(caller, query, (chunks) => sendChunks(response.attachment('history.csv'), chunks));
  }

  @Serves('stats')
  stats(@Checked() { caller, query }: Call<'stats'>): Promise<Stats> {
    return this.operations.stats(caller, query);
  }

  @Serves('listDrift')
  drift(@Checked() { caller, query }: Call<'listDrift'>): Promise<DriftPage> {
    return this.operations.drift(caller, query);
  }

  @Serves('getOperation')
  get(@Checked() { caller, params }: Call<'getOperation'>): Promise<OperationDetail> {
    return this.operations.get(caller, params.id);
  }

  @Serves('explain')
  explain(@Checked() { caller, params }: Call<'explain'>): Promise<Explanation> {
    return this.operations.explain(caller, params.id);
  }

  @Serves('replay')
  replay(@Checked() { caller, params }: Call<'replay'>): Promise<Replay> {
    return this.operations.replay(caller, params.id);
  }

  @Serves('repeatDryRuns')
  dryRuns(@Checked() { caller, params }: Call<'repeatDryRuns'>): Promise<DryRuns> {
    return this.operations.repeatDryRuns(caller, params.id);
  }
}
