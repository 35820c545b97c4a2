import { Signal } from '../lib/signal.js';

const KEY = 'synclog.token';

export interface Credentials {
  token: string | null;
  /** The server stopped accepting the last token. */
  expired?: true;
}

export const credentials = new Signal<Credentials>({ token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) });

export function signIn(token: string, { remember }: { remember: boolean }): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
  credentials.set({ token });
}

export function signOut(why: Pick<Credentials, 'expired'> = {}): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  credentials.set({ token: null, ...why });
}

// Signing out of a remembered token signs out every tab that uses it.
window.addEventListener('storage', ({ key, oldValue, newValue }) => {
  if (key === KEY && newValue === null && oldValue === credentials.get().token) signOut();
});
