import { Controller, Headers, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { Envelope } from '../../../domain/events/envelope.js';
import { applicationOf, applicationStream } from '../../../domain/streams.js';
import { untilAborted } from '../../../lib/pause.js';
import type { EventFilter } from '../../../streams/projections/filters.js';
import { Runtime } from '../../../app/runtime.js';
import type { Caller } from '../../../services/access/caller.js';
import { filterAsync, Rights } from '../access/rights.js';
import type { EventPage, EventSelection } from '../../../contract/index.js';
import { invalidInput } from '../../../services/errors.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { type Channel, Streams } from '../http/streams.js';
import { ReadModels } from '../read-models.js';
import { type Narrowing, RecordVisibility } from './visibility.js';

const BACKLOG_PAGE = 250;

interface Question {
  caller: Caller;
  narrowing: Narrowing;
  filter: EventFilter;
}

@Controller()
export class EventsController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly visibility: RecordVisibility,
    private readonly rights: Rights,
    private readonly streams: Streams,
  ) {}

  @Serves('listEvents')
  async list(@Checked() { caller, query }: Call<'listEvents'>): Promise<EventPage> {
    const { narrowing, filter } = await this.question(caller, query);
    const visibility = await this.visibility.ofEvents(caller, narrowing);
    const newestFirst = query.order === 'newest';
    const { items, next } = await this.models.queries.events(visibility, { ...filter, newestFirst }, query);
    return { items, nextCursor: next };
  }

  @Serves('streamEvents')
  async stream(
    @Checked() { caller, query }: Call<'streamEvents'>,
    @Headers('last-event-id') lastEventId: string | undefined,
    @Res() response: Response,
  ): Promise<void> {
    if (lastEventId && !/^\d{1,15}$/.test(lastEventId)) throw invalidInput(['Last-Event-ID: must be a position']);
    const question = await this.question(caller, query);
    const after = lastEventId ? Number(lastEventId) : (query.after ?? (await this.runtime.store.log.head()));
    // A reader that is cut off before its first event has no other position to resume from.
    response.setHeader('Synclog-After', after);
    await this.streams.serve(caller, response, 'text/event-stream', async (channel) => {
      await this.follow(question, await this.sendBacklog(question, after, channel), channel);
    });
  }

  private async question(caller: Caller, query: EventSelection): Promise<Question> {
    const narrowing = this.visibility.narrowing(query);
    const known = query.operation && (await this.visibility.findOperation(caller, query.operation));
    const operation = known ? known.id : query.operation;
    return {
      caller,
      narrowing,
      filter: { application: narrowing.id, operation, types: query.type, after: query.after },
    };
  }

  /** Gives the position up to which all has been sent. */
  private async sendBacklog({ caller, narrowing, filter }: Question, after: number, channel: Channel): Promise<number> {
    // Read before the rights are, which then cover every stream that has an event up to here.
    const head = await this.runtime.store.log.head();
    for (let cursor: string | undefined; after < head;) {
      const visibility = await this.visibility.ofEvents(caller, narrowing);
      const page = await this.models.queries.events(visibility, { ...filter, after }, { limit: BACKLOG_PAGE, cursor });
      const events = page.items.filter(({ position }) => position <= head);
      await send(channel, events);
      if (!page.next || events.length < page.items.length) break;
      cursor = page.next;
    }
    return Math.max(after, head);
  }

  /** The follower reads on only when the reader has taken the last page, and gives a page again if it failed. */
  private async follow(question: Question, after: number, channel: Channel): Promise<void> {
    const { caller, narrowing } = question;
    const sees = ({ stream }: Envelope): Promise<boolean> =>
      narrowing.id ? this.rights.may(caller, 'get', narrowing.id) : this.rights.seesStream(caller, stream);
    const follower = this.runtime.store.log.follow(after, async (events) => {
      const visible = await filterAsync(
        events.filter((event) => matches(question, event)),
        sees,
      );
      await send(channel, visible).catch(() => untilAborted(channel.signal));
    });
    await untilAborted(channel.signal);
    await follower.stop();
  }
}

async function send(channel: Channel, events: Envelope[]): Promise<void> {
  if (events.length > 0) await channel.send(events.map((data) => ({ id: data.position, data })));
}

function matches({ narrowing: { id, namespace }, filter: { operation, types } }: Question, event: Envelope): boolean {
  return (
    (!id || event.stream === applicationStream(id)) &&
    (!namespace || applicationOf(event.stream)?.namespace === namespace) &&
    (!operation || event.operation === operation) &&
    (!types?.length || types.includes(event.type))
  );
}
