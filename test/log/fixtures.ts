import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { UnrecordedEvent } from '../../src/domain/events/envelope.js';
import { type DatabaseLocation, openDatabase } from '../../src/infra/log/database.js';
import { createStore, type Store } from '../../src/infra/log/store.js';
import { createLogger } from '../../src/lib/logger.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { uniqueName } from '../support/wait.js';

export const logger = createLogger(process.env.SYNCLOG_LOG_LEVEL ?? 'silent');
export const keys = generateKeys();
export const keyring = new Keyring(keys);

export function event(type: string, data: unknown = {}, more: Partial<UnrecordedEvent> = {}): UnrecordedEvent {
  return { type, schema: 1, time: '2026-01-05T10:00:00.123Z', operation: null, actor: 'tester', data, ...more };
}

export const newStream = () => `application/argocd/${uniqueName('app')}`;

export const text = (bytes: Uint8Array | undefined) => bytes && Buffer.from(bytes).toString();

/** Collects what a test opens, to be closed in reverse order. */
export class Resources {
  private closers: (() => unknown)[] = [];

  async store(location: DatabaseLocation): Promise<Store> {
    const db = await openDatabase(location, logger);
    this.add(() => db.close());
    return createStore(db, keyring, logger);
  }

  folder(): string {
    const folder = mkdtempSync(join(tmpdir(), 'synclog-test-'));
    this.add(() => rmSync(folder, { recursive: true, force: true }));
    return folder;
  }

  running<T extends { stop(): Promise<unknown> }>(service: T): T {
    this.add(() => service.stop());
    return service;
  }

  add(close: () => unknown): void {
    this.closers.unshift(close);
  }

  async close(): Promise<void> {
    for (const close of this.closers.splice(0)) await close();
  }
}
