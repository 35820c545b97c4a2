import { textAt, valueAt } from '../../lib/json.js';
import { isTrue } from '../../lib/text.js';
import { readCredentialFile, sendToCloud, sendToMetadata } from './host.js';
import {
  acceptedJson,
  accessToken,
  checkedToken,
  jsonOrNothing,
  postForm,
  required,
  type Send,
  type Token,
  TokenError,
  type Variables,
} from './token.js';

/** The applications that Microsoft has registered for these services, in every tenant. */
const AKS = '6dae42f8-4368-4678-94ff-3960e28e3630';
export const AZURE_DEVOPS = '499b84ac-1321-427f-aa17-267ca6975798';

/** A registry takes a refresh token as the password of this user. */
export const REGISTRY_USER = '00000000-0000-0000-0000-000000000000';

export const PUBLIC_AUTHORITY = 'https://login.microsoftonline.com';
const AUTHORITIES = new Map([
  ['azurepubliccloud', PUBLIC_AUTHORITY],
  ['azurecloud', PUBLIC_AUTHORITY],
  ['azureusgovernmentcloud', 'https://login.microsoftonline.us'],
  ['azureusgovernment', 'https://login.microsoftonline.us'],
  ['azurechinacloud', 'https://login.chinacloudapi.cn'],
]);

export const AZURE_VARIABLES = `AAD_LOGIN_METHOD AAD_ENVIRONMENT_NAME AAD_SERVER_APPLICATION_ID AAD_IS_POP_TOKEN_ENABLED
  AAD_SERVICE_PRINCIPAL_CLIENT_ID AAD_SERVICE_PRINCIPAL_CLIENT_SECRET AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_TENANT_ID
  AZURE_AUTHORITY_HOST AZURE_FEDERATED_TOKEN_FILE AZURE_POD_IDENTITY_AUTHORITY_HOST`.split(/\s+/);

export interface AzureClient {
  authority: string;
  tenant: string;
  id: string;
  proof: { secret: string } | { tokenFile: string };
}

export function workloadIdentity(env: Variables): AzureClient {
  const proof = { tokenFile: required(env, 'AZURE_FEDERATED_TOKEN_FILE') };
  return { ...directoryOf(env), id: required(env, 'AZURE_CLIENT_ID'), proof };
}

function servicePrincipal(env: Variables): AzureClient {
  const either = (name: string): string =>
    env[`AZURE_${name}`] || env[`AAD_SERVICE_PRINCIPAL_${name}`] || required(env, `AZURE_${name}`);
  return { ...directoryOf(env), id: either('CLIENT_ID'), proof: { secret: either('CLIENT_SECRET') } };
}

function directoryOf(env: Variables): Pick<AzureClient, 'authority' | 'tenant'> {
  const cloud = env.AAD_ENVIRONMENT_NAME?.toLowerCase() || 'azurecloud';
  const authority = env.AZURE_AUTHORITY_HOST || AUTHORITIES.get(cloud);
  if (!authority) throw new TokenError('AAD_ENVIRONMENT_NAME is not a known cloud; set AZURE_AUTHORITY_HOST');
  return { authority, tenant: required(env, 'AZURE_TENANT_ID') };
}

export async function entraToken(client: AzureClient, resource: string, send: Send): Promise<Token> {
  const { authority, tenant, id, proof } = client;
  const url = `${authority.replace(/\/$/, '')}/${encodeURIComponent(tenant)}/oauth2/v2.0/token`;
  const grant = { grant_type: 'client_credentials', client_id: id, scope: `${resource}/.default` };
  return accessToken('Microsoft Entra', await send(postForm(url, { ...grant, ...(await proofFields(proof)) })));
}

/** The fields of a token request by which a client proves who it is. */
export async function proofFields(proof: AzureClient['proof']): Promise<Record<string, string>> {
  if ('secret' in proof) return { client_secret: proof.secret };
  return {
    client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
    client_assertion: await readCredentialFile(proof.tokenFile, 'AZURE_FEDERATED_TOKEN_FILE'),
  };
}

/** Refuses a way of signing in that we do not have, without asking anyone. */
export function aksLoginMethod(env: Variables): 'workloadidentity' | 'spn' | 'msi' {
  const method = env.AAD_LOGIN_METHOD || 'workloadidentity';
  if (method !== 'workloadidentity' && method !== 'spn' && method !== 'msi')
    throw new TokenError('AAD_LOGIN_METHOD must be workloadidentity, spn or msi');
  if (method !== 'spn') return method;
  if (isTrue(env.AAD_IS_POP_TOKEN_ENABLED)) throw new TokenError('AAD_IS_POP_TOKEN_ENABLED is not supported');
  if (env.AZURE_CLIENT_CERTIFICATE_PATH) throw new TokenError('AZURE_CLIENT_CERTIFICATE_PATH is not supported');
  return method;
}

export async function aksToken(env: Variables): Promise<Token> {
  const method = aksLoginMethod(env);
  const resource = env.AAD_SERVER_APPLICATION_ID || AKS;
  if (method === 'msi') return managedIdentityToken(env, resource);
  return entraToken(method === 'spn' ? servicePrincipal(env) : workloadIdentity(env), resource, sendToCloud);
}

async function managedIdentityToken(env: Variables, resource: string): Promise<Token> {
  const host = (env.AZURE_POD_IDENTITY_AUTHORITY_HOST || 'http://169.254.169.254').replace(/\/$/, '');
  const query = new URLSearchParams({ 'api-version': '2018-02-01', resource });
  if (env.AZURE_CLIENT_ID) query.set('client_id', env.AZURE_CLIENT_ID);
  const url = `${host}/metadata/identity/oauth2/token?${query.toString()}`;
  const service = "Azure's metadata service";
  const body = acceptedJson(service, await sendToMetadata({ method: 'GET', url, headers: { metadata: 'true' } }));
  // Its `expires_in` counts from when the token was issued, and it hands out one token for many hours.
  return checkedToken(service, textAt(body, 'access_token'), 1000 * Number(valueAt(body, 'expires_on')));
}

/** Our Entra token goes to the registry itself, never to a realm that the registry names. */
export async function registryToken(env: Variables, registry: string, send: Send): Promise<Token> {
  const client = workloadIdentity(env);
  const resource = env.AZURE_ARM_TOKEN_RESOURCE || 'https://management.core.windows.net';
  const { value } = await entraToken(client, resource, sendToCloud);
  const grant = { grant_type: 'access_token', service: new URL(registry).host, access_token: value };
  const body = acceptedJson('the registry', await send(postForm(`${registry}/oauth2/exchange`, grant)));
  const token = textAt(body, 'refresh_token');
  const claims = jsonOrNothing(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
  return checkedToken('the registry', token, 1000 * Number(valueAt(claims, 'exp')));
}
