import { createHash } from 'node:crypto';
import { isObject, type Json, type JsonObject, listAt, textAt } from '../../lib/json.js';
import { mapStrings, readDocument, referencedValue, type Texts } from './documents.js';
import { CALLBACK_PATH, type ProviderConnection, type ProviderSettings, USUAL_SCOPES } from './provider.js';

export const DEX_PATH = '/api/dex';
const CLIENT = 'argo-cd';
const CLI_CLIENT = 'argo-cd-cli';
const REDIRECTING_CONNECTORS = new Set(
  'bitbucket-cloud gitea github gitlab google linkedin microsoft oauth oidc openshift saml'.split(' '),
);

export interface DexSettings {
  /** How synclog signs people in through it. */
  provider: ProviderSettings;
  /** What Dex itself runs on, but for where it listens. It holds secrets. */
  config: JsonObject;
}

export interface DexInput {
  config: Texts;
  secrets: Texts;
  secretKey: Uint8Array | undefined;
  urls: string[];
  connection: ProviderConnection;
}

/** Reads `dex.config`. Undefined if it is empty or cannot be used. */
export function readDexConfig(input: DexInput, problems: string[]): DexSettings | undefined {
  const document = readDocument(input.config, 'dex.config', problems);
  if (document === undefined) return undefined;
  if (!isObject(document)) return void problems.push('dex.config must be a map');
  if (Object.keys(document).length === 0) return undefined;
  const [url] = input.urls;
  if (!url) return void problems.push('dex.config needs url, the address at which people reach synclog');

  const connectors = listAt(document, 'connectors');
  const chosenId = input.config['dex.auth.connectorId']?.trim();
  const chosen = chosenId ? connectors.find((connector) => textAt(connector, 'id') === chosenId) : undefined;
  if (chosenId && !chosen) problems.push('dex.auth.connectorId is the id of no connector of dex.config');
  const provider: ProviderSettings = {
    name: textAt(connectors.length === 1 ? connectors[0] : chosen, 'name') || 'single sign-on',
    issuer: url + DEX_PATH,
    clientId: CLIENT,
    clientSecret: input.secretKey && clientSecretOf(input.secretKey),
    cliClientId: CLI_CLIENT,
    audiences: [CLIENT, CLI_CLIENT],
    acceptsNoAudience: false,
    scopes: [...USUAL_SCOPES, 'federated:id'],
    parameters: chosenId && chosen ? { connector_id: chosenId } : {},
    refreshEarlyMs: 0,
    connection: input.connection,
  };
  return { provider, config: completed(document, provider, input) };
}

/** The secret that Argo CD derives, so that a Dex which it runs accepts us too. */
function clientSecretOf(secretKey: Uint8Array): string {
  return createHash('sha256').update(secretKey).digest('base64url').slice(0, 40);
}

function completed(document: JsonObject, { issuer, clientSecret }: ProviderSettings, input: DexInput): JsonObject {
  const { connectors, ...rest } = document;
  const own = mapStrings(rest, (text) => referencedValue(text, input.secrets) ?? text) as JsonObject;
  const page = {
    id: CLIENT,
    name: 'synclog',
    redirectURIs: input.urls.map((url) => url + CALLBACK_PATH),
    ...(clientSecret ? { secret: clientSecret } : { public: true }),
  };
  // To a public client that lists no redirect, Dex allows any port of localhost, and the device flow.
  const commandLine = { id: CLI_CLIENT, name: 'synclog login', public: true };
  return {
    ...own,
    issuer,
    storage: { type: 'memory' },
    oauth2: { skipApprovalScreen: true, ...(isObject(own.oauth2) && own.oauth2) },
    staticClients: [page, commandLine, ...listAt(own, 'staticClients')],
    connectors: listAt(connectors).map((connector) => completedConnector(connector, issuer, input.secrets)),
  };
}

function completedConnector(connector: Json, issuer: string, secrets: Texts): Json {
  // Dex expands variables in a connector's config, so a dollar sign that is meant as one is doubled.
  const resolved = mapStrings(connector, (text, path) => {
    const value = referencedValue(text, secrets);
    const isVariable = value === undefined && /^\$(\w+|\{\w+\})$/.test(text);
    return path.startsWith('.config.') && !isVariable ? (value ?? text).split('$').join('$$') : (value ?? text);
  }) as Json;
  if (!isObject(resolved) || !REDIRECTING_CONNECTORS.has(textAt(resolved, 'type') ?? '')) return resolved;
  const config = { ...(isObject(resolved.config) && resolved.config), redirectURI: `${issuer}/callback` };
  return { ...resolved, config };
}
