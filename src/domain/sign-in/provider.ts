import { z } from 'zod';
import { isObject, type JsonObject, textAt } from '../../lib/json.js';
import { clip } from '../../lib/text.js';
import { parseDuration } from '../policy/duration.js';
import { readFields } from '../policy/read-fields.js';
import {
  isWebUrl,
  mapStrings,
  readDocument,
  readFlag,
  referencedValue,
  type Texts,
  withoutFinalSlash,
} from './documents.js';

export const CALLBACK_PATH = '/auth/callback';
export const USUAL_SCOPES = ['openid', 'profile', 'email', 'groups'];

export interface ProviderSettings {
  /** For the sign-in button. */
  name: string;
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** In place of a secret, the client proves itself with the pod's token of Azure's workload identity. */
  usesWorkloadIdentity?: boolean;
  /** A public client. Without one, the command line signs in as the page's client. */
  cliClientId?: string;
  audiences: string[];
  acceptsNoAudience: boolean;
  scopes: string[];
  /** More parameters of the authorization request. */
  parameters: Texts;
  refreshEarlyMs: number;
  userInfo?: { url: string; cacheMs?: number };
  /** Microsoft Graph, which has the groups of someone with too many for a token. */
  graph?: { url: string; cacheMs?: number };
  logoutUrl?: string;
  connection: ProviderConnection;
}

export interface ProviderConnection {
  /** Where requests for the issuer's URLs go instead. */
  via?: string;
  /** PEM, in place of the system's authorities. */
  authorities?: string;
  verifies: boolean;
}

const text = z.string().optional();
const flag = z.boolean().optional();
const texts = z.array(z.string()).default([]);
const webUrl = z.string().refine(isWebUrl, 'must be an http:// or https:// URL');
const duration = z
  .string()
  .refine((value) => value === '' || parseDuration(value) !== null, 'must be a duration such as 5m')
  .optional();

const OidcConfig = z.object({
  name: text,
  issuer: webUrl,
  clientID: z.string(),
  clientSecret: text,
  cliClientID: text,
  allowedAudiences: texts,
  skipAudienceCheckWhenTokenHasNoAudience: flag,
  requestedScopes: texts,
  requestedIDTokenClaims: z.record(z.string(), z.unknown()).optional(),
  domainHint: text,
  refreshTokenThreshold: duration,
  enableUserInfoGroups: flag,
  userInfoBaseURL: text,
  userInfoPath: text,
  userInfoCacheExpiration: duration,
  logoutURL: text,
  rootCA: text,
  enablePKCEAuthentication: flag,
  azure: z
    .object({
      useWorkloadIdentity: flag,
      enableUserGroupOverageClaim: flag,
      graphApiEndpoint: z.union([z.literal(''), webUrl]).optional(),
      userGroupOverageClaimCacheExpiration: duration,
    })
    .optional(),
});
type OidcConfig = z.infer<typeof OidcConfig>;

/** Reads `oidc.config`. Undefined if it is empty or cannot be used. */
export function readOidcConfig(config: Texts, secrets: Texts, problems: string[]): ProviderSettings | undefined {
  const document = readDocument(config, 'oidc.config', problems);
  if (document === undefined) return undefined;
  const resolved = mapStrings(withUsualCase(document), (value, path) => {
    const referenced = referencedValue(value, secrets);
    if (referenced === undefined && value.startsWith('$')) problems.push(`oidc.config${path} ${DANGLING}`);
    return referenced ?? value;
  });
  const fields = readFields(OidcConfig, resolved, 'oidc.config');
  if ('problems' in fields) return void problems.push(...fields.problems);
  problems.push(...fields.unknownFields.map((field) => `${field} is not supported`));

  const oidc = fields.value;
  const clients = [oidc.clientID, oidc.cliClientID ?? ''].filter(Boolean);
  return {
    name: oidc.name || new URL(oidc.issuer).host,
    issuer: oidc.issuer.trim(),
    clientId: oidc.clientID,
    clientSecret: oidc.clientSecret || undefined,
    usesWorkloadIdentity: oidc.azure?.useWorkloadIdentity,
    cliClientId: oidc.cliClientID || undefined,
    audiences: oidc.allowedAudiences.length > 0 ? oidc.allowedAudiences : clients,
    acceptsNoAudience: oidc.skipAudienceCheckWhenTokenHasNoAudience ?? false,
    scopes: oidc.requestedScopes.length > 0 ? [...new Set(['openid', ...oidc.requestedScopes])] : USUAL_SCOPES,
    parameters: {
      ...(oidc.requestedIDTokenClaims && { claims: JSON.stringify({ id_token: oidc.requestedIDTokenClaims }) }),
      ...(oidc.domainHint && { domain_hint: oidc.domainHint.trim() }),
    },
    refreshEarlyMs: parseDuration(oidc.refreshTokenThreshold ?? 0) ?? 0,
    userInfo: readUserInfo(oidc, problems),
    graph: readGraph(oidc),
    logoutUrl: readLogoutUrl(oidc, problems),
    connection: {
      authorities: oidc.rootCA || undefined,
      verifies: !readFlag(config, 'oidc.tls.insecure.skip.verify', problems),
    },
  };
}

/** Go matches a field's name in any case, so `clientId` works in Argo CD. */
function withUsualCase(document: unknown): unknown {
  if (!isObject(document)) return document;
  const usual = (key: string): string =>
    Object.keys(OidcConfig.shape).find((name) => name.toLowerCase() === key.toLowerCase() && !(name in document)) ??
    key;
  return Object.fromEntries(Object.entries(document).map(([key, value]) => [usual(key), value]));
}

const DANGLING =
  'refers to a key that is neither in argocd-secret nor in a Secret labelled app.kubernetes.io/part-of=argocd';

function readUserInfo(oidc: OidcConfig, problems: string[]): ProviderSettings['userInfo'] {
  if (!oidc.enableUserInfoGroups) return undefined;
  if (!oidc.userInfoPath)
    return void problems.push('oidc.config.enableUserInfoGroups does nothing without userInfoPath');
  const url = (oidc.userInfoBaseURL || oidc.issuer) + oidc.userInfoPath;
  return { url, cacheMs: parseDuration(oidc.userInfoCacheExpiration ?? 0) || undefined };
}

function readGraph({ azure, enableUserInfoGroups }: OidcConfig): ProviderSettings['graph'] {
  if (!azure?.enableUserGroupOverageClaim || enableUserInfoGroups) return undefined;
  const url = withoutFinalSlash(azure.graphApiEndpoint || 'https://graph.microsoft.com/v1.0');
  return { url, cacheMs: parseDuration(azure.userGroupOverageClaimCacheExpiration ?? 0) || undefined };
}

/** Entra leaves the groups out of a token if there are too many, and says where they are instead. */
export function hasGroupOverage(claims: JsonObject): boolean {
  return textAt(claims, '_claim_names', 'groups') !== undefined;
}

function readLogoutUrl({ logoutURL }: OidcConfig, problems: string[]): string | undefined {
  if (!logoutURL || isWebUrl(logoutURL)) return logoutURL || undefined;
  return void problems.push('oidc.config.logoutURL must be an http:// or https:// URL');
}

export interface Person {
  /** What the policy calls them. */
  subject: string;
  /** What the log calls them. */
  name: string;
  claims: JsonObject;
}

/** These differ between two tokens of one person, and give no rights. */
const PER_TOKEN = new Set([
  'aud',
  'exp',
  'iat',
  'nbf',
  'jti',
  'nonce',
  'at_hash',
  'c_hash',
  's_hash',
  'auth_time',
  'sid',
  'uti',
  'aio',
  'rh',
]);

/** Who the claims of a verified ID token are about. Behind Dex, the policy knows people by their connector's id. */
export function personOf(claims: JsonObject): Person {
  const subject = textAt(claims, 'federated_claims', 'user_id') || (textAt(claims, 'sub') ?? '');
  const email = textAt(claims, 'email');
  // Some providers let anyone type any address. Neither that nor a subject may pass for another actor, such as admin.
  const caveat = claims.email_verified === false || claims.email_verified === 'false' ? ' (unverified)' : '';
  return {
    subject,
    name: clip(email?.includes('@') ? email + caveat : `oidc:${subject}`, 300),
    claims: Object.fromEntries(Object.entries(claims).filter(([name]) => !PER_TOKEN.has(name))),
  };
}

/** Whether a token that has not been verified yet says that it is from this provider, and for us. */
export function isAddressedTo(
  { issuer, audiences, acceptsNoAudience }: ProviderSettings,
  { iss, aud }: JsonObject,
): boolean {
  if (typeof iss !== 'string' || withoutFinalSlash(iss) !== withoutFinalSlash(issuer)) return false;
  return aud === undefined ? acceptsNoAudience : audiences.some((name) => [aud].flat().includes(name));
}
