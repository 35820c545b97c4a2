import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { ApiError, call } from '../api/client.js';
import { signIn } from '../api/token.js';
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
  const [token, setToken] = useState('');
  const [remember, setRemember] = useState(false);
  const checking = useMutation({ mutationFn: check, onSuccess: (_, accepted) => signIn(accepted, { remember }) });
  return (
    <main className="sign-in">
      <title>Sign in · synclog</title>
      <Brand />
      <form
        className="panel stack"
        method="post"
        onSubmit={(event) => {
          event.preventDefault();
          checking.mutate(token.trim());
        }}
      >
        <h1>Sign in</h1>
        {expired && checking.isIdle && <Notice tone="warn">The server no longer accepts your token.</Notice>}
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
      </form>
      <div className="sign-in-help">
        <p>Use the server’s admin token, or a Kubernetes token:</p>
        <code>kubectl create token NAME --audience synclog</code>
      </div>
    </main>
  );
}
