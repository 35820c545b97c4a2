import { Inject, Injectable } from '@nestjs/common';
import type { Whoami } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import type { Scope } from '../../domain/policy/scope.js';
import { SCOPE } from '../../infra/config/options.js';
import { Authorizer } from './authorizer.js';
import type { Caller } from './caller.js';

/** Questions about rights themselves. */
@Injectable()
export class AccessService {
  constructor(
    private readonly authorizer: Authorizer,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {}

  async whoami(caller: Caller): Promise<Whoami> {
    const groups = caller.kind === 'kubernetes' ? (caller.user.groups ?? []) : [];
    const [audit, redact] = await Promise.all([
      this.authorizer.allows(caller, 'get', WHOLE_LOG),
      this.authorizer.allows(caller, 'redact', WHOLE_LOG),
    ]);
    const { controlNamespace } = this.scope;
    return { username: caller.actor, groups, controlNamespace, can: { audit, redact } };
  }
}
