import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { groupsIn } from '../../domain/access/policy.js';
import type { DataOf, Draft } from '../../domain/events/index.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { atMost } from '../../lib/at-most.js';
import { fingerprint, textAt } from '../../lib/json.js';
import { LOGGER } from '../../lib/logger.js';
import { clip } from '../../lib/text.js';
import { Recorders } from '../../streams/store/recorder.js';
import { Budget } from '../access/budget.js';
import { ANONYMOUS, type PolicyIdentity } from '../access/caller.js';
import { PolicySource } from '../access/policy-source.js';

const GROUP_BYTES = 32_000;
const SEEN_FOR_MS = 86_400_000;

/** Puts sign-ins on record. Strangers have a small budget of their own, so they can neither flood the log nor crowd people out of it. */
@Injectable()
export class SignInRecord {
  private readonly ofPeople = new Budget({ perCaller: 60, inAll: 10_000 });
  private readonly ofStrangers = new Budget({ perCaller: 10, inAll: 100 });
  private readonly seen = new LRUCache<string, true>({ ...atMost(10_000), ttl: SEEN_FOR_MS });

  constructor(
    private readonly recorders: Recorders,
    private readonly policy: PolicySource,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  async signedIn({ name, subject, claims }: PolicyIdentity, method: DataOf<'SignedIn'>['method']): Promise<void> {
    let bytes = 0;
    const groups = groupsIn(claims, (await this.policy.current()).policy)
      .map((group) => clip(group, 500))
      .filter((group) => (bytes += group.length) <= GROUP_BYTES);
    const [issuer, sub] = [textAt(claims, 'iss'), textAt(claims, 'sub')].map((text) => text && clip(text, 500));
    const data = { method, subject: clip(subject, 500), issuer, sub: sub === subject ? undefined : sub, groups };
    await this.append({ type: 'SignedIn', data }, name, this.ofPeople.spend(name));
  }

  /** The bearer of an ID token never signs in, and the record still has to say who is behind the address. */
  async seenWithIdToken(identity: PolicyIdentity): Promise<void> {
    const key = fingerprint(identity);
    if (this.seen.has(key)) return;
    this.seen.set(key, true);
    await this.signedIn(identity, 'id-token').catch((err: unknown) => {
      this.seen.delete(key);
      this.logger.warn({ err }, 'Could not record who an ID token is of');
    });
  }

  refused(account: string | null, reason: string): Promise<void> {
    return this.append(
      { type: 'SignInRefused', data: { account, reason } },
      ANONYMOUS.name,
      this.ofStrangers.spend(account ?? '?'),
    );
  }

  signedOut({ name }: PolicyIdentity): Promise<void> {
    return this.append({ type: 'SignedOut', data: {} }, name, this.ofPeople.spend(name));
  }

  private async append(event: Draft, actor: string, isWithinBudget: boolean): Promise<void> {
    if (isWithinBudget) await this.recorders.open(SYSTEM_STREAM).append([event], { actor });
    else this.logger.warn({ actor, ...event }, 'Too many sign-ins to record them all');
  }
}
