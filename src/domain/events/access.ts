import { z } from 'zod';
import type { PolicyDocument } from '../access/policy.js';
import { digestOf } from '../documents.js';
import { ResourceRef } from '../resource.js';
import { Time } from './values.js';

export const TokenOwner = z.union([
  z.object({ account: z.string() }),
  z.object({ project: z.string(), role: z.string() }),
]);
export type TokenOwner = z.infer<typeof TokenOwner>;

const token = {
  auditId: z.string(),
  owner: TokenOwner.describe('An account, or the role of a project'),
  id: z.string().describe("The token's `jti`. The token itself is never on record"),
};
const inferred = z.literal(true).optional().describe('The answer was lost, and this was read off the list of tokens');
const manager = z.string().nullable().describe('The field manager that last wrote argocd-rbac-cm');

export const accessEvents = {
  PolicyObserved: z
    .object({ policy: digestOf<PolicyDocument>('argocd-rbac-cm, and what argocd-cm says of rights'), manager })
    .describe('The RBAC policy changed'),
  PolicyRejected: z
    .object({ message: z.string(), manager })
    .describe('The RBAC policy was changed to one that does not parse. The one before still holds'),
  SignedIn: z
    .object({
      method: z
        .enum(['password', 'page', 'browser', 'device', 'id-token'])
        .describe('`browser` and `device` are of `synclog login`'),
      subject: z.string().describe('What the policy calls them'),
      issuer: z.string().optional(),
      sub: z.string().optional().describe("The issuer's subject, where the policy goes by another"),
      groups: z.array(z.string()).describe("The values of the policy's `scopes`, as many as fit"),
    })
    .describe("Someone signed in, or was first seen with an issuer's ID token"),
  SignInRefused: z
    .object({ account: z.string().nullable().describe('Null for a name that no account has'), reason: z.string() })
    .describe('A password was refused'),
  SignedOut: z.object({}).describe('Someone ended their session'),
  TokenWriteStarted: z
    .object({
      ...token,
      action: z.enum(['create', 'revoke']),
      resource: ResourceRef.describe('What lists the tokens'),
      expiresAt: Time.optional(),
      description: z.string().optional(),
    })
    .describe('Intent to add a token to its list, or to take it off'),
  TokenCreated: z.object({ ...token, inferred }).describe('The token is listed, and so valid'),
  TokenRevoked: z.object({ ...token, inferred }).describe('The token is no longer listed'),
  TokenWriteFailed: z.object({ ...token, inferred, message: z.string() }).describe('The list did not change'),
};
