import { z } from 'zod';
import { isObject, type JsonObject, listAt, textAt } from '../../lib/json.js';
import { ownerName } from '../access/subject.js';
import type { TokenOwner } from '../events/access.js';
import type { KubeObject, ResourceRef } from '../resource.js';
import { accountKey, type Capability } from './accounts.js';

/** The `iss` of the tokens that are signed with `server.secretkey`. */
export const LOCAL_ISSUER = 'argocd';
export const ARGO_SECRET = 'argocd-secret';

/** An entry of an account's or a role's list. Times are in seconds. */
export type ListedToken = { id: string; iat: number; exp?: number };

const Entry = z.object({ id: z.string().nullish(), iat: z.number(), exp: z.number().nullish() });

export function tokenSubjectOf(owner: TokenOwner, capability: Capability): string {
  return 'account' in owner ? `${owner.account}:${capability}` : ownerName(owner);
}

/** An account's name alone is the subject of an API key from an early Argo CD. */
export function readTokenSubject(subject: string): { owner: TokenOwner; capability: Capability } {
  const [first = '', second = '', third, ...more] = subject.split(':');
  if (first === 'proj' && third !== undefined && more.length === 0)
    return { owner: { project: second, role: third }, capability: 'apiKey' };
  return { owner: { account: first }, capability: second === 'login' ? 'login' : 'apiKey' };
}

/** The object that lists an owner's tokens. */
export function tokenHolderOf(owner: TokenOwner, namespace: string): ResourceRef {
  return 'account' in owner
    ? { group: '', kind: 'Secret', namespace, name: ARGO_SECRET }
    : { group: 'argoproj.io', kind: 'AppProject', namespace, name: owner.project };
}

export function roleOf(project: KubeObject | undefined, role: string): JsonObject | undefined {
  return listAt(project, 'spec', 'roles')
    .filter(isObject)
    .find(({ name }) => name === role);
}

/** Newest first. A role's token counts in the spec and in the status, as Argo CD copies each list into the other. */
export function listedTokens(holder: KubeObject | undefined, owner: TokenOwner): ListedToken[] {
  const tokens = entriesOf(holder, owner).flatMap((item): ListedToken[] => {
    const { data } = Entry.safeParse(item);
    return data ? [{ id: data.id || String(data.iat), iat: data.iat, ...(data.exp && { exp: data.exp }) }] : [];
  });
  return [...new Map(tokens.map((token) => [token.id, token])).values()].sort((a, b) => b.iat - a.iat);
}

function entriesOf(holder: KubeObject | undefined, owner: TokenOwner): unknown[] {
  if (!('account' in owner)) {
    const role = roleOf(holder, owner.role);
    return role
      ? [...listAt(role, 'jwtTokens'), ...listAt(holder, 'status', 'jwtTokensByRole', owner.role, 'items')]
      : [];
  }
  try {
    const encoded = textAt(holder, 'data', accountKey(owner.account, 'tokens')) ?? '';
    return listAt(JSON.parse(Buffer.from(encoded, 'base64').toString().trim()));
  } catch {
    return [];
  }
}

/**
 * An entry from before tokens had ids is known by its time of issue. The time counts for the others too, so that using
 * an id again does not bring a revoked token back. Argo CD reads the clock twice, hence the second of slack.
 */
export function findListed(
  tokens: ListedToken[],
  { jti, iat }: { jti?: string; iat: number },
): ListedToken | undefined {
  return tokens.find((token) =>
    token.iat === iat
      ? !jti || [jti, String(iat)].includes(token.id)
      : token.id === jti && Math.abs(token.iat - iat) <= 1,
  );
}

/** The merge patch that makes these the owner's tokens. It fails if the holder has changed since it was read. */
export function patchListing(holder: KubeObject, owner: TokenOwner, tokens: ListedToken[]): JsonObject {
  const metadata = { resourceVersion: holder.metadata.resourceVersion ?? '' };
  if ('account' in owner) {
    const encoded = tokens.length > 0 ? Buffer.from(JSON.stringify(tokens)).toString('base64') : null;
    return { metadata, data: { [accountKey(owner.account, 'tokens')]: encoded } };
  }
  const roles = listAt(holder, 'spec', 'roles').map((role) => {
    if (!isObject(role) || role.name !== owner.role) return role;
    const { jwtTokens, ...rest } = role;
    return tokens.length > 0 ? { jwtTokens: tokens, ...rest } : rest;
  });
  return { metadata, spec: { roles }, status: { jwtTokensByRole: { [owner.role]: { items: tokens } } } };
}
