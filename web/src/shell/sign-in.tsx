import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { ApiError, call } from '../api/client.js';
import { useApi } from '../api/queries.js';
import { credentials, signIn } from '../api/token.js';
import { ROOT } from '../lib/root.js';
import { Button } from '../ui/button.js';
import { Choice } from '../ui/fields.js';
import { Notice, Problem } from '../ui/notice.js';
import { Brand } from './brand.js';

async function check(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) throw new Error('A token has no spaces, and only ASCII characters.');
  try {
    await call('whoami', {}, { token });
  } catch (error) {
    throw error instanceof ApiError && error.status === 401
      ? new Error('The server does not accept this token.')
      : error;
  }
}

export function SignIn({ expired }: { expired?: boolean }): ReactNode {
  const { data: methods, isPending } = useApi('signInMethods', {}, { retry: false });
  const [wantsToken, setWantsToken] = useState(false);
  const { provider, password, anonymous } = methods ?? {};
  const showsToken = wantsToken || (!isPending && !provider && !password);
  const returnUrl = encodeURIComponent(location.pathname + location.search);
  return (
    <main className="sign-in">
      <title>Sign in · synclog</title>
      <Brand />
      <div className="panel stack">
        <h1>Sign in</h1>
        {expired && <Notice tone="warn">The server no longer accepts your token.</Notice>}
        {provider && (
          <a className="button primary" href={`${ROOT}/auth/login?return_url=${returnUrl}`}>
            Sign in with {provider}
          </a>
        )}
        {showsToken ? <TokenForm /> : password && <PasswordForm isMain={!provider} />}
      </div>
      <div className="sign-in-help">
        {showsToken && (
          <>
            <p>Use the server’s admin token, or a Kubernetes token:</p>
            <code>kubectl create token NAME --audience synclog</code>
          </>
        )}
        <p>
          {(provider || password) && (
            <Button kind="plain" onClick={() => setWantsToken(!wantsToken)}>
              {wantsToken ? 'Back' : 'Use a token'}
            </Button>
          )}
          {anonymous && (
            <Button kind="plain" onClick={() => credentials.set({ token: null })}>
              Go on without signing in
            </Button>
          )}
        </p>
      </div>
    </main>
  );
}

function PasswordForm({ isMain }: { isMain: boolean }): ReactNode {
  const [[username, setUsername], [password, setPassword]] = [useState(''), useState('')];
  const sending = useMutation({
    mutationFn: async () => void (await call('createSession', { body: { username: username.trim(), password } })),
    onSuccess: () => credentials.set({ token: null }),
  });
  return (
    <Form onSubmit={() => sending.mutate()}>
      <label className="field">
        <span>Username</span>
        <input
          autoComplete="username"
          autoCapitalize="off"
          autoFocus={isMain}
          required
          value={username}
          onChange={(event) => setUsername(event.target.value)}
        />
      </label>
      <label className="field">
        <span>Password</span>
        <input
          type="password"
          autoComplete="current-password"
          required
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
      </label>
      <Problem error={sending.error} />
      <Button type="submit" kind={isMain ? 'primary' : undefined} busy={sending.isPending}>
        Sign in
      </Button>
    </Form>
  );
}

function TokenForm(): ReactNode {
  const [token, setToken] = useState('');
  const [remember, setRemember] = useState(false);
  const checking = useMutation({ mutationFn: check, onSuccess: (_, accepted) => signIn(accepted, { remember }) });
  return (
    <Form onSubmit={() => checking.mutate(token.trim())}>
      <label className="field">
        <span>Token</span>
        <input
          type="password"
          autoComplete="off"
          autoFocus
          required
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
      </label>
      <Choice checked={remember} onChange={setRemember}>
        Stay signed in on this device
      </Choice>
      <Problem error={checking.error} />
      <Button type="submit" kind="primary" busy={checking.isPending}>
        Sign in
      </Button>
    </Form>
  );
}

function Form({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }): ReactNode {
  return (
    <form
      className="stack"
      method="post"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
