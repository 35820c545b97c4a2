import { Signal } from '../lib/signal.js';

const KEY = 'synclog.token';

export interface Credentials {
  /** One that was typed in. Without it, the server goes by its cookie, which no script can read. */
  token: string | null;
  /** The server is known not to let us in, or the visitor wants to be someone else. */
  mustSignIn?: true;
  /** The server stopped accepting us. */
  expired?: true;
}

export const credentials = new Signal<Credentials>({ token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) });

export function signIn(token: string, { remember }: { remember: boolean }): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
  credentials.set({ token });
}

export function askToSignIn(why: Pick<Credentials, 'expired'> = {}): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  credentials.set({ token: null, mustSignIn: true, ...why });
}

// Signing out of a remembered token signs out every tab that uses it.
window.addEventListener('storage', ({ key, oldValue, newValue }) => {
  if (key === KEY && newValue === null && oldValue === credentials.get().token) askToSignIn();
});
