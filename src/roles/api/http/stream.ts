import type { Response } from 'express';
import { canonicalJson } from '../../../lib/json.js';
import type { Reader } from '../../../services/access/subscriptions.js';
import { closeSignal, write } from './send.js';

const KEEP_ALIVE_MS = 5000;

interface Framing<Message> {
  type: 'text/event-stream' | 'application/x-ndjson';
  /** What a reader gives as `Last-Event-ID` to resume after this message. */
  idOf?: (message: Message) => number;
}

/** Answers with a use case's messages for as long as it sends any. */
export async function sendStream<Message>(
  response: Response,
  framing: Framing<Message>,
  watch: (reader: Reader<Message>) => Promise<void>,
): Promise<void> {
  let keepAlive: NodeJS.Timeout | undefined;
  try {
    await watch({
      signal: closeSignal(response),
      open() {
        response.set({ 'Content-Type': framing.type, 'X-Accel-Buffering': 'no' }).flushHeaders();
        if (framing.type !== 'text/event-stream') return;
        keepAlive = setInterval(() => response.writableNeedDrain || response.write(':\n\n'), KEEP_ALIVE_MS);
      },
      send: (messages, signal) => write(response, messages.map((one) => frame(one, framing)).join(''), signal),
    });
  } finally {
    clearInterval(keepAlive);
  }
  if (response.writableNeedDrain) response.destroy();
  else response.end();
}

function frame<Message>(message: Message, { type, idOf }: Framing<Message>): string {
  const json = canonicalJson(message);
  if (type === 'application/x-ndjson') return `${json}\n`;
  return `${idOf ? `id: ${idOf(message)}\n` : ''}data: ${json}\n\n`;
}
