import type { IncomingMessage } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { ResponseOf } from '../../contract/routes.js';
import { parseJson } from '../../lib/json.js';
import { pause } from '../../lib/pause.js';
import { note } from '../output/terminal.js';
import { type Client, ConnectionError, RefusedError, type Request } from './client.js';

/** The server sends a comment every five seconds. */
const SILENCE_MS = 20_000;
const RETRY_MS = 500;
const GIVE_UP_MS = 5 * 60_000;

/**
 * A stream's messages until the signal fires. When the connection is lost, it goes on from the last message that had an id.
 * The caller has reached the server before, so a failure now is an outage, and not a wrong address.
 */
export async function* follow<Name extends 'streamEvents' | 'streamApplications'>(
  client: Client,
  name: Name,
  request: Request<Name>,
  signal: AbortSignal,
): AsyncGenerator<ResponseOf<Name>> {
  const headers: Record<string, string> = {};
  let lostAt: number | undefined;
  while (!signal.aborted) {
    try {
      const response = await client.open(name, request, { signal, headers, silenceMs: SILENCE_MS });
      lostAt = undefined;
      for await (const { id, data } of messagesOf(client, response)) {
        if (id) headers['last-event-id'] = id;
        yield parseJson(data) as ResponseOf<Name>;
      }
    } catch (error) {
      if (signal.aborted) return;
      if (!isPassing(error) || Date.now() - (lostAt ?? Infinity) > GIVE_UP_MS) throw error;
      if (lostAt === undefined) note(`${error.message}. Reconnecting…`);
      lostAt ??= Date.now();
    }
    await pause(RETRY_MS, signal);
  }
}

function isPassing(error: unknown): error is Error {
  return (
    error instanceof ConnectionError || (error instanceof RefusedError && (error.status >= 500 || error.status === 429))
  );
}

async function* messagesOf(client: Client, response: IncomingMessage): AsyncGenerator<EventSourceMessage> {
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  try {
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      parser.feed(chunk);
      yield* messages.splice(0);
    }
  } catch (error) {
    throw client.connectionError(error);
  }
}

/** Fires after `ms`, or never if that is 0. */
export function deadline(ms: number | undefined): AbortSignal {
  return ms ? AbortSignal.timeout(ms) : new AbortController().signal;
}
