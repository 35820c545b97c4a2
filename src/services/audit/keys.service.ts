import { Inject, Injectable } from '@nestjs/common';
import type { BodyOf, KeyRotation } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import { RULES_VERSION } from '../../domain/operation/rules.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import type { AnnouncedWrites } from '../../infra/keys/key-store.js';
import { CommonRules } from '../../infra/log/common-rules.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { KeyRotator, KeysNotStoredError } from '../../streams/keys/key-rotator.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { Refusals } from '../access/refusals.js';
import { ApiError } from '../errors.js';
import { CallerWriter, StaleReadError } from '../writes/caller-writer.js';

const ACTION = 'rotate-keys';

@Injectable()
export class KeysService {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly authorizer: Authorizer,
    private readonly refusals: Refusals,
    private readonly writer: CallerWriter,
    private readonly rules: CommonRules,
  ) {}

  async rotate(caller: Caller, { reason }: BodyOf<'rotateKeys'>): Promise<KeyRotation> {
    await this.refusals.recording({ caller, action: ACTION, application: null }, async () => {
      await this.authorizer.require(caller, 'rotate', WHOLE_LOG, 'rotating the keys');
      if ((await this.rules.version()) < RULES_VERSION)
        throw new ApiError(
          'precondition',
          'an older synclog is running, which could not read the new keys; finish the upgrade first',
        );
    });
    const place = this.store.keyring.source?.place ?? 'memory';
    const rotator = new KeyRotator(this.store, caller.actor);
    try {
      return { ...(await rotator.rotate(this.writesOf(caller), reason && withoutCredentials(reason))), place };
    } catch (error) {
      if (!(error instanceof KeysNotStoredError)) throw error;
      throw new ApiError(
        'precondition',
        `the keys in ${place} could not be replaced, and stay in use: ${error.message}`,
      );
    }
  }

  private writesOf(caller: Caller): AnnouncedWrites {
    const context = { caller, action: ACTION, stream: SYSTEM_STREAM };
    const unlessOvertaken = async (write: Promise<unknown>): Promise<void> => {
      await write.catch((error: unknown) => {
        if (!(error instanceof StaleReadError)) throw error;
      });
    };
    return {
      create: (object) => unlessOvertaken(this.writer.create(context, object)),
      delete: (live) => unlessOvertaken(this.writer.delete(context, live)),
    };
  }
}
