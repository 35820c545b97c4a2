import type { DataOf, Draft } from '../events/index.js';
import type { ListedToken } from './tokens.js';

export type TokenChange = { action: 'create'; token: ListedToken } | { action: 'revoke'; id?: string; iat?: number };

/** The list that a change leaves, and the token that it is about; or why it cannot be made. */
export function decideTokenChange(
  tokens: ListedToken[],
  change: TokenChange,
): { tokens: ListedToken[]; token: ListedToken } | { refusal: 'exists' | 'missing' } {
  if (change.action === 'create') {
    const { token } = change;
    return tokens.some(({ id }) => id === token.id) ? { refusal: 'exists' } : { tokens: [token, ...tokens], token };
  }
  const token = tokens.find(({ id, iat }) => (change.id ? id === change.id : iat === change.iat));
  return token ? { tokens: tokens.filter((other) => other !== token), token } : { refusal: 'missing' };
}

/** What became of an intent whose answer was lost, by the list as it is now. */
export function inferredTokenOutcome(
  { auditId, owner, id, action }: DataOf<'TokenWriteStarted'>,
  tokens: ListedToken[],
): Draft {
  const data = { auditId, owner, id, inferred: true } as const;
  if (tokens.some((token) => token.id === id) !== (action === 'create'))
    return {
      type: 'TokenWriteFailed',
      data: { ...data, message: 'no answer to the write was seen, and the list does not show it' },
    };
  return { type: action === 'create' ? 'TokenCreated' : 'TokenRevoked', data };
}
