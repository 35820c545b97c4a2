import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Draft, stamp } from '../../domain/events/index.js';
import type { HandOver, KeyIds, Resealed } from '../../domain/events/keys.js';
import { hasMissedRotation, nextRotationStep, ROTATION_TYPES, type RotationEvent } from '../../domain/key-rotation.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { parseKeys, sameIds, withNewGeneration } from '../../infra/keys/generations.js';
import type { AnnouncedWrites } from '../../infra/keys/key-store.js';
import { FencedError } from '../../infra/log/event-log.js';
import { catchUpKeys } from '../../infra/log/keys-in-use.js';
import { ENVELOPE_COLUMNS } from '../../infra/log/read-events.js';
import { reseal } from '../../infra/log/reseal.js';
import type { Store } from '../../infra/log/store.js';
import { SESSIONS } from '../../infra/sessions/session-store.js';
import { messageOf } from '../../lib/logger.js';
import { pause } from '../../lib/pause.js';
import { clip } from '../../lib/text.js';
import { SEALED_VALUES } from '../store/vault.js';

const MOST_TRIES = 5;
const LAST_EVENT = `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE type = ANY($1) ORDER BY position DESC LIMIT 1`;
const VERSION = 'SELECT version FROM streams WHERE stream = $1';

export interface Rotated {
  generation: number;
  position: number;
  keys: KeyIds;
  resumed: boolean;
  resealed: Resealed;
}

export class KeysNotStoredError extends Error {}

/** Drives a rotation from wherever the log says that it stands. Any number may run at once, and any may be killed. */
export class KeyRotator {
  private last: RotationEvent | undefined;
  /** The keys that this rotation has drawn itself. */
  private drawn: KeyIds | undefined;

  constructor(
    private readonly store: Store,
    private readonly actor: string,
  ) {}

  async rotate(writes: AnnouncedWrites, reason?: string): Promise<Rotated> {
    const [last, keys] = await this.look();
    const resumed = nextRotationStep(last, keys).step !== 'announce';
    const rotated = await this.drive(writes, reason);
    // What a failed rotation left behind has to be taken up, but may have leaked since.
    const isLeftOver = last?.type === 'KeyRotationFailed' && !sameIds(rotated.keys, this.drawn);
    return { ...(isLeftOver ? await this.drive(writes, reason) : rotated), resumed };
  }

  /** A restored log would else go back to keys that were retired. Gives whether it had missed any rotation. */
  async recordMissedRotations(): Promise<boolean> {
    if (this.store.keyring.knownIds.length === 1 || !hasMissedRotation(...(await this.look()))) return false;
    for (;;) {
      const [last, { inUse, stored }] = await this.look();
      if (inUse < stored) await this.adopt(inUse + 1);
      else if (last?.type === 'KeysRotated') await this.finish();
      else return true;
    }
  }

  private async drive(writes: AnnouncedWrites, reason?: string): Promise<Omit<Rotated, 'resumed'>> {
    for (let target: number | undefined; ;) {
      const [last, keys] = await this.look();
      if (last?.type === 'KeyRotationFinished' && target && last.data.generation >= target) {
        const { generation, resealed, handOver } = last.data;
        return { generation, position: handOver.position, keys: this.idsOf(generation), resealed };
      }
      const { step, generation } = nextRotationStep(last, keys);
      target ??= generation;
      if (step === 'announce') await this.record({ type: 'KeyRotationStarted', data: { generation, reason } });
      if (step === 'store') await this.storeOrFail(generation, writes);
      if (step === 'store' || step === 'adopt') await this.adopt(generation);
      if (step === 'reseal') await this.finish();
    }
  }

  private async look(): Promise<Parameters<typeof nextRotationStep>> {
    const { keyring } = this.store;
    this.last = await this.lastEvent();
    await keyring.reload();
    await catchUpKeys(this.store);
    return [this.last, { inUse: keyring.generation, stored: keyring.knownIds.length }];
  }

  private async storeOrFail(generation: number, writes: AnnouncedWrites): Promise<void> {
    try {
      await this.storeGeneration(generation, writes);
    } catch (cause) {
      const message = clip(messageOf(cause));
      await this.record({ type: 'KeyRotationFailed', data: { generation, message } });
      throw new KeysNotStoredError(message, { cause });
    }
  }

  private async storeGeneration(generation: number, writes: AnnouncedWrites): Promise<void> {
    const { keyring } = this.store;
    const { source } = keyring;
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const known = keyring.knownIds;
      const text = await source?.read();
      if (!source || !text) throw new Error('they are no longer there. Restore them from your backup');
      const { generations } = parseKeys(text);
      if (!known.every((ids, index) => sameIds(ids, generations[index]?.ids)))
        throw new Error('they are not the ones that this process has. Put the current keys back');
      const wanted = generations.length < generation ? withNewGeneration(text) : text;
      if (wanted !== text) this.drawn = parseKeys(wanted).generations.at(-1)?.ids;
      await source.replace(text, wanted, writes);
      await keyring.reload();
      if (keyring.knownIds.length >= generation) return;
      // Rivals that keep in step undo each other's drafts.
      await pause(Math.random() * 100 * 2 ** tries);
    }
    throw new Error('another process keeps writing them');
  }

  private adopt(generation: number): Promise<void> {
    if (this.store.keyring.generation >= generation) return Promise.resolve();
    return this.record({ type: 'KeysRotated', data: { generation, keys: this.idsOf(generation) } });
  }

  private async finish(): Promise<void> {
    const { generation, handOvers } = this.store.keyring;
    const resealed = { values: 0, sessions: 0, unreadable: 0 };
    // Until they hear of the rotation, other processes still seal under the old key.
    for (let tries = 0, found = 1; found > 0 && tries < MOST_TRIES; tries++) {
      const [values, sessions] = [await reseal(this.store, SEALED_VALUES), await reseal(this.store, SESSIONS)];
      found = values.resealed + sessions.resealed;
      resealed.values += values.resealed;
      resealed.sessions += sessions.resealed;
      resealed.unreadable = values.unreadable + sessions.unreadable;
    }
    const handOver = handOvers.at(-1) as HandOver;
    await this.record({ type: 'KeyRotationFinished', data: { generation, resealed, handOver } });
  }

  /** Appends nothing if a rival has moved the rotation on since the last look. */
  private async record(draft: Draft): Promise<void> {
    const { db, log } = this.store;
    for (;;) {
      const [fence] = await db.query<{ version: number }>(VERSION, [SYSTEM_STREAM]);
      if ((await this.lastEvent())?.position !== this.last?.position) return;
      const events = [stamp(draft, { time: new Date().toISOString(), actor: this.actor })];
      try {
        return void (await log.append({ stream: SYSTEM_STREAM, events, fence }));
      } catch (error) {
        if (!(error instanceof FencedError)) throw error;
      }
    }
  }

  private async lastEvent(): Promise<RotationEvent | undefined> {
    return asEvents(await this.store.db.query<Envelope>(LAST_EVENT, [ROTATION_TYPES]))[0] as RotationEvent | undefined;
  }

  private idsOf(generation: number): KeyIds {
    return this.store.keyring.knownIds[generation - 1] as KeyIds;
  }
}
