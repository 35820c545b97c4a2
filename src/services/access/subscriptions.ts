import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { ApiError } from '../errors.js';
import type { Caller } from './caller.js';

const PULSE_MS = 5000;
const MOST_PER_CALLER = 200;

/** The protocol's end of an answer that stays open. */
export interface Reader<Message> {
  /** Aborts when the reader has gone. */
  signal: AbortSignal;
  /** Called once the request is accepted, before any message. */
  open(): void;
  /** Resolves once the reader can take more, and rejects if the signal aborts first. */
  send(messages: Message[], signal: AbortSignal): Promise<void>;
}

export interface Channel<Message> {
  /** Aborts when the reader has gone, its credential no longer holds, or the server stops. */
  signal: AbortSignal;
  send(messages: Message[]): Promise<void>;
  /** Calls back every few seconds, which is when to ask about rights again. */
  onPulse(listener: () => void): void;
}

/** The answers that stay open. */
@Injectable()
export class Subscriptions implements OnModuleDestroy {
  private readonly open = new Map<AbortController, string>();

  async serve<Message>(
    caller: Caller,
    reader: Reader<Message>,
    produce: (channel: Channel<Message>) => Promise<void>,
  ): Promise<void> {
    if ([...this.open.values()].filter((key) => key === caller.key).length >= MOST_PER_CALLER) {
      throw new ApiError('busy', `one caller may have ${MOST_PER_CALLER} streams open`);
    }
    const ending = new AbortController();
    const signal = AbortSignal.any([ending.signal, reader.signal]);
    const end = (): void => ending.abort();
    const listeners = [(): void => void caller.isStillValid().then((isValid) => isValid || end(), end)];
    const pulse = setInterval(() => listeners.forEach((listener) => listener()), PULSE_MS);
    this.open.set(ending, caller.key);
    try {
      reader.open();
      await produce({
        signal,
        send: (messages) => reader.send(messages, signal),
        onPulse: (listener) => listeners.push(listener),
      });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearInterval(pulse);
      this.open.delete(ending);
    }
  }

  onModuleDestroy(): void {
    for (const ending of this.open.keys()) ending.abort();
  }
}
