import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Response } from 'express';
import { canonicalJson } from '../../../lib/json.js';
import type { Caller } from '../../../services/access/caller.js';
import { ApiError } from '../../../services/errors.js';
import { closeSignal, write } from './send.js';

const PULSE_MS = 5000;
const MOST_STREAMS_PER_CALLER = 200;

export type Framing = 'text/event-stream' | 'application/x-ndjson';

export interface Channel {
  /** Aborts when the reader has gone, its token no longer holds, or the server stops. */
  signal: AbortSignal;
  /** Resolves once the reader can take more. */
  send(messages: { id?: number; data: unknown }[]): Promise<void>;
  /** Calls back every few seconds, which is when to ask about rights again. */
  onPulse(listener: () => void): void;
}

/** The answers that stay open. */
@Injectable()
export class Streams implements OnModuleDestroy {
  private readonly open = new Map<AbortController, string>();

  async serve(
    caller: Caller,
    response: Response,
    framing: Framing,
    produce: (channel: Channel) => Promise<void>,
  ): Promise<void> {
    if ([...this.open.values()].filter((key) => key === caller.key).length >= MOST_STREAMS_PER_CALLER) {
      throw new ApiError('busy', `one caller may have ${MOST_STREAMS_PER_CALLER} streams open`);
    }
    const ending = new AbortController();
    const signal = AbortSignal.any([ending.signal, closeSignal(response)]);
    const listeners = [() => this.checkToken(caller, ending), () => keepAlive(response, framing)];
    const pulse = setInterval(() => listeners.forEach((listener) => listener()), PULSE_MS);
    this.open.set(ending, caller.key);
    response.set({ 'Content-Type': framing, 'X-Accel-Buffering': 'no' }).flushHeaders();
    try {
      await produce({
        signal,
        send: (messages) => write(response, messages.map((message) => frame(message, framing)).join(''), signal),
        onPulse: (listener) => listeners.push(listener),
      });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearInterval(pulse);
      this.open.delete(ending);
    }
    if (response.writableNeedDrain) response.destroy();
    else response.end();
  }

  onModuleDestroy(): void {
    for (const ending of this.open.keys()) ending.abort();
  }

  private checkToken(caller: Caller, ending: AbortController): void {
    void caller.isStillValid().then((isValid) => isValid || ending.abort());
  }
}

function frame({ id, data }: { id?: number; data: unknown }, framing: Framing): string {
  const json = canonicalJson(data);
  if (framing === 'application/x-ndjson') return `${json}\n`;
  return `${id === undefined ? '' : `id: ${id}\n`}data: ${json}\n\n`;
}

function keepAlive(response: Response, framing: Framing): void {
  if (framing === 'text/event-stream' && !response.writableNeedDrain) response.write(':\n\n');
}
