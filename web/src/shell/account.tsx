import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call } from '../api/client.js';
import { askToSignIn, credentials } from '../api/token.js';
import { Button } from '../ui/button.js';
import { Actor } from '../ui/names.js';
import { useCaller } from './caller.js';

/** Only the server can end a cookie's session, so until it has, the page must not look signed out. */
async function signOut(): Promise<void> {
  const { logoutUrl } = credentials.get().token === null ? await call('deleteSession') : {};
  askToSignIn();
  if (logoutUrl) location.assign(logoutUrl);
}

export function Account(): ReactNode {
  const { username, via } = useCaller();
  const leaving = useMutation({ mutationFn: signOut });
  if (via === 'anonymous') return <Button onClick={() => askToSignIn()}>Sign in</Button>;
  return (
    <>
      <span className="caller">
        <Actor actor={username} />
      </span>
      {leaving.error && (
        <span role="alert" title={leaving.error.message}>
          Still signed in
        </span>
      )}
      <Button kind="plain" icon="leave" label="Sign out" busy={leaving.isPending} onClick={() => leaving.mutate()} />
    </>
  );
}
