import { Inject, Injectable } from '@nestjs/common';
import type { BodyOf, PublicKey, SignedCheckpoint, Verification } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import { latestCheckpoint } from '../../infra/log/checkpoints.js';
import { catchUpKeys } from '../../infra/log/keys-in-use.js';
import { handOversOf, trustIn } from '../../infra/log/signing.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { Batcher } from '../../lib/batcher.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { Workload } from '../access/workload.js';
import { invalidInput } from '../errors.js';
import { verifyLog } from './verify-log.js';

/** Proof that the log is whole. Any caller may have a checkpoint and the key, which tell of no application. */
@Injectable()
export class AuditService {
  /** Callers that come at once share one reading of the log. */
  private readonly checkpoints = new Batcher<void, SignedCheckpoint>(
    async (callers) => {
      const checkpoint = await latestCheckpoint(this.store);
      return callers.map(() => checkpoint);
    },
    { maxItems: Infinity },
  );

  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly authorizer: Authorizer,
    private readonly workload: Workload,
  ) {}

  checkpoint(): Promise<SignedCheckpoint> {
    return this.checkpoints.add();
  }

  async publicKey(): Promise<PublicKey> {
    await catchUpKeys(this.store);
    const { keyring } = this.store;
    return { keyId: keyring.ids.signing, publicKey: keyring.publicKey, ...handOversOf(keyring) };
  }

  async verify(caller: Caller, request: BodyOf<'verify'>): Promise<Verification> {
    await this.authorizer.require(caller, 'get', WHOLE_LOG, 'verifying the log');
    try {
      trustIn(request.publicKey);
    } catch {
      throw invalidInput(['body.publicKey: is not a key in PEM form']);
    }
    return this.workload.run(caller, () => verifyLog(this.store, request));
  }
}
