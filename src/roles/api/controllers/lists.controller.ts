import { Controller, Headers, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { ApplicationMessage, SummaryMessage } from '../../../contract/index.js';
import { ListService } from '../../../services/applications/list.service.js';
import { sendPage } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { sendStream } from '../http/stream.js';

@Controller()
export class ListsController {
  constructor(private readonly lists: ListService) {}

  @Serves('listApplications')
  async list(@Checked() { caller, query }: Call<'listApplications'>, @Res() response: Response): Promise<void> {
    await sendPage(response, await this.lists.list(caller, query));
  }

  @Serves('listSummaries')
  async summaries(@Checked() { caller, query }: Call<'listSummaries'>, @Res() response: Response): Promise<void> {
    await sendPage(response, await this.lists.summaries(caller, query));
  }

  @Serves('streamApplications')
  watch(
    @Checked() { caller, query }: Call<'streamApplications'>,
    @Headers('accept') accept: string | undefined,
    @Res() response: Response,
  ): Promise<void> {
    const type = accept?.includes('text/event-stream') ? 'text/event-stream' : 'application/x-ndjson';
    return sendStream<ApplicationMessage>(response, { type }, (reader) => this.lists.watch(caller, query, reader));
  }

  @Serves('streamSummaries')
  watchSummaries(@Checked() { caller, query }: Call<'streamSummaries'>, @Res() response: Response): Promise<void> {
    return sendStream<SummaryMessage>(response, { type: 'text/event-stream' }, (reader) =>
      this.lists.watchSummaries(caller, query, reader),
    );
  }
}
