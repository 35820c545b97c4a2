import { Controller, Headers, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { ApplicationState } from '../../../domain/application/state.js';
import { fingerprint } from '../../../lib/json.js';
import { qualifiedName } from '../../../domain/streams.js';
import { Runtime } from '../../../app/runtime.js';
import type { Application, ApplicationMessage, SummaryMessage } from '../../../contract/index.js';
import { invalidInput } from '../../../services/errors.js';
import { batchesOf, sendPage } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { Streams } from '../http/streams.js';
import { ReadModels } from '../read-models.js';
import { Catalog } from './catalog.js';
import { type Changes, followChanges } from './changes.js';

const APPLICATIONS_PER_BATCH = 25;
const SUMMARIES_PER_BATCH = 250;

@Controller()
export class ListsController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly streams: Streams,
  ) {}

  @Serves('listApplications')
  async listApplications(@Checked() call: Call<'listApplications'>, @Res() response: Response): Promise<void> {
    const { states, nextCursor } = await this.page(call);
    const present = (batch: ApplicationState[]): Promise<Application[]> =>
      Promise.all(batch.map((state) => this.catalog.presentInList(call.caller, state)));
    await sendPage(response, inTurn(batchesOf(states, APPLICATIONS_PER_BATCH), present), nextCursor);
  }

  @Serves('listSummaries')
  async listSummaries(@Checked() call: Call<'listSummaries'>, @Res() response: Response): Promise<void> {
    const [{ states, nextCursor }] = await Promise.all([this.page(call), this.models.history.briefly()]);
    const batches = inTurn(batchesOf(states, SUMMARIES_PER_BATCH), (batch) => this.catalog.summarize(batch));
    await sendPage(response, batches, nextCursor);
  }

  @Serves('streamApplications')
  async streamApplications(
    @Checked() { caller, query }: Call<'streamApplications'>,
    @Headers('accept') accept: string | undefined,
    @Res() response: Response,
  ): Promise<void> {
    const select = this.catalog.selector(caller, query);
    await this.models.applications.briefly();
    const framing = accept?.includes('text/event-stream') ? 'text/event-stream' : 'application/x-ndjson';
    await this.streams.serve(caller, response, framing, async (channel) => {
      const changes = followChanges(this.runtime.applications, select, channel, APPLICATIONS_PER_BATCH);
      for await (const { changed, removed } of changes) {
        const present = async ({ state, isNew }: Changes['changed'][number]): Promise<ApplicationMessage> => ({
          result: { type: isNew ? 'ADDED' : 'MODIFIED', application: await this.catalog.presentInList(caller, state) },
        });
        const messages = [...removed.map(deletion), ...(await Promise.all(changed.map(present)))];
        await channel.send(messages.map((data) => ({ data })));
      }
    });
  }

  @Serves('streamSummaries')
  async streamSummaries(
    @Checked() { caller, query }: Call<'streamSummaries'>,
    @Res() response: Response,
  ): Promise<void> {
    const select = this.catalog.selector(caller, query);
    await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
    await this.streams.serve(caller, response, 'text/event-stream', async (channel) => {
      // Most events change nothing that a summary shows.
      const sent = new Map<string, string>();
      let wasComplete = false;
      for await (const changes of followChanges(this.runtime.applications, select, channel, SUMMARIES_PER_BATCH)) {
        await this.models.history.fully();
        const summaries = await this.catalog.summarize(changes.changed.map(({ state }) => state));
        const changed = summaries.filter((summary) => sent.get(qualifiedName(summary)) !== fingerprint(summary));
        const removed = changes.removed.map(({ namespace, name }) => ({ namespace, name }));
        for (const summary of changed) sent.set(qualifiedName(summary), fingerprint(summary));
        for (const id of removed) sent.delete(qualifiedName(id));
        const data: SummaryMessage = { changed, removed, complete: changes.complete };
        if (changed.length + removed.length > 0 || data.complete !== wasComplete) await channel.send([{ data }]);
        wasComplete = data.complete;
      }
    });
  }

  private async page({
    caller,
    query,
  }: Call<'listApplications'>): Promise<{ states: ApplicationState[]; nextCursor: string | null }> {
    const { limit = Infinity, cursor = '' } = query;
    if (cursor && !cursor.includes('/')) throw invalidInput(['query.cursor: is not one that this list gave out']);
    const select = this.catalog.selector(caller, query);
    await this.models.applications.briefly();
    const keyOf = ({ id }: ApplicationState): string => qualifiedName(id);
    const selected = await select(this.runtime.applications.all().filter((state) => keyOf(state) > cursor));
    const states = selected.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)).slice(0, limit);
    const last = states.at(-1);
    return { states, nextCursor: last && selected.length > limit ? keyOf(last) : null };
  }
}

async function* inTurn<From, To>(items: Iterable<From>, change: (item: From) => Promise<To>): AsyncGenerator<To> {
  for (const item of items) yield await change(item);
}

function deletion(metadata: Changes['removed'][number]): ApplicationMessage {
  const application = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata,
    spec: {},
    status: {},
  } as const;
  return { result: { type: 'DELETED', application } };
}
