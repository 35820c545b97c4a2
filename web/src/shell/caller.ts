import { createContext, use } from 'react';
import type { Whoami } from '../api/types.js';

export const Caller = createContext<Whoami | null>(null);

export function useCaller(): Whoami {
  const caller = use(Caller);
  if (!caller) throw new Error('Nobody is signed in.');
  return caller;
}
