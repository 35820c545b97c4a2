import { randomUUID } from 'node:crypto';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { type Account, hasPasswordLogin } from '../../domain/sign-in/accounts.js';
import { type Store, STORE } from '../../infra/log/store.js';
import { Passwords } from '../../infra/sessions/passwords.js';
import { SignInFailures } from '../../infra/sessions/sign-in-failures.js';
import { KeyedLimit } from '../../lib/keyed-limit.js';
import { ApiError } from '../errors.js';
import { identityOfOwner, LocalTokens } from './local-tokens.js';
import { SignInRecord } from './sign-in-record.js';
import { SignInSetup } from './sign-in-setup.js';

const MOST_WAITING = 50;

/** Signs local accounts in. */
@Injectable()
export class PasswordService implements OnModuleDestroy {
  private readonly passwords = new Passwords();
  private readonly failures: SignInFailures;
  /** So that guesses which come at once are counted one by one. */
  private readonly inTurn = new KeyedLimit(1);
  private waiting = 0;

  constructor(
    private readonly setup: SignInSetup,
    private readonly tokens: LocalTokens,
    private readonly record: SignInRecord,
    @Inject(STORE) store: Store,
  ) {
    this.failures = new SignInFailures(store.db, store.keyring);
  }

  async signIn(username: string, password: string): Promise<{ token: string; lifetimeMs: number }> {
    const { accounts, sessionMs } = await this.setup.settings();
    if (this.waiting >= MOST_WAITING) throw new ApiError('busy', 'too many passwords are waiting to be checked');
    this.waiting++;
    await this.inTurn
      .run(username, () => this.check(username, password, accounts.get(username)))
      .finally(() => this.waiting--);

    const [owner, iat] = [{ account: username }, Math.floor(Date.now() / 1000)];
    await this.record.signedIn(identityOfOwner(owner), 'password');
    const token = await this.tokens.sign(owner, 'login', {
      id: randomUUID(),
      iat,
      exp: iat + Math.ceil(sessionMs / 1000),
    });
    return { token, lifetimeMs: sessionMs };
  }

  onModuleDestroy(): Promise<void> {
    return this.passwords.close();
  }

  /** Neither the answer nor its time tells whether the account exists. */
  private async check(username: string, password: string, account: Account | undefined): Promise<void> {
    const waitSeconds = await this.failures.waitOf(username);
    if (waitSeconds > 0) throw new ApiError('busy', `too many wrong passwords; try again in ${waitSeconds} s`);
    const isUsable = account !== undefined && hasPasswordLogin(account);
    if (await this.passwords.matches(password, isUsable ? account.passwordHash : undefined))
      return this.failures.clear(username);
    await this.failures.add(username);
    await this.record.refused(
      account?.name ?? null,
      isUsable ? 'the password is wrong' : 'no such account may sign in',
    );
    throw new ApiError('unauthenticated', 'Invalid username or password');
  }
}
