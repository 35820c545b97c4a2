import { Controller, Headers, Res } from '@nestjs/common';
import type { Response } from 'express';
import type { EventPage } from '../../../contract/index.js';
import type { Envelope } from '../../../domain/events/envelope.js';
import { invalidInput } from '../../../services/errors.js';
import { EventsService } from '../../../services/history/events.service.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { sendStream } from '../http/stream.js';

@Controller()
export class EventsController {
  constructor(private readonly events: EventsService) {}

  @Serves('listEvents')
  list(@Checked() { caller, query }: Call<'listEvents'>): Promise<EventPage> {
    return this.events.list(caller, query);
  }

  @Serves('streamEvents')
  async watch(
    @Checked() { caller, query }: Call<'streamEvents'>,
    @Headers('last-event-id') lastEventId: string | undefined,
    @Res() response: Response,
  ): Promise<void> {
    if (lastEventId && !/^\d{1,15}$/.test(lastEventId)) throw invalidInput(['Last-Event-ID: must be a position']);
    const after = lastEventId ? Number(lastEventId) : (query.after ?? (await this.events.head()));
    // A reader that is cut off before its first event has no other position to resume from.
    response.setHeader('Synclog-After', after);
    await sendStream<Envelope>(response, { type: 'text/event-stream', idOf: ({ position }) => position }, (reader) =>
      this.events.watch(caller, { ...query, after }, reader),
    );
  }
}
