import { z } from 'zod';
import type { ClusterInfo } from '../../../domain/events/values.js';
import { withoutCredentials } from '../../../domain/repository-url.js';
import { LOCAL_CLUSTER } from '../../../domain/resource.js';
import { isTrue } from '../../../lib/text.js';
import { TokenError } from '../../cloud/token.js';
import { builtInCredentials, eksCredentials, isBuiltIn, unreadVariables } from './cloud-auth.js';
import { authorizationOf, type CredentialSource, type Endpoint, endpointProblem, fromBase64 } from './endpoint.js';
import { type ExecProvider, runExecProvider } from './exec-provider.js';

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? undefined);

const Config = z.object({
  bearerToken: text,
  username: text,
  password: text,
  proxyUrl: text,
  tlsClientConfig: z
    .object({ insecure: z.boolean().optional(), serverName: text, caData: text, certData: text, keyData: text })
    .nullish(),
  execProviderConfig: z
    .object({
      command: z.string().min(1),
      args: z.array(z.string()).nullish(),
      env: z.record(z.string(), z.string()).nullish(),
      apiVersion: text,
    })
    .nullish(),
  awsAuthConfig: z.object({ clusterName: z.string().min(1), roleARN: text, profile: text }).nullish(),
});
type Config = z.infer<typeof Config>;

export function normalizeServer(server: string): string {
  return withoutCredentials(server.trim()).replace(/(?<!\/)\/+$/, '');
}

export function clusterInfoOf(secret: Record<string, string>): ClusterInfo {
  const server = normalizeServer(secret.server ?? '');
  const project = secret.project?.trim();
  return {
    server,
    name: secret.name?.trim() || (server === LOCAL_CLUSTER.server ? LOCAL_CLUSTER.name : server),
    namespaces: (secret.namespaces ?? '').split(/[,\s]+/).filter(Boolean),
    clusterResources: secret.clusterResources?.trim() === 'true',
    ...(project && { project }),
    ...(isTrue(secret.skipReconcile) && { skipReconcile: true }),
  };
}

/** A problem names keys and never values. */
export function endpointOf(secret: Record<string, string>): Endpoint | { problem: string } {
  const config = parseConfig(secret.config?.trim() || '{}');
  if ('problem' in config) return config;
  const server = secret.server?.trim() ?? '';
  const credentials = credentialsOf(config, server);
  if ('problem' in credentials) return credentials;
  const endpoint: Endpoint = {
    server,
    authority: fromBase64(config.tlsClientConfig?.caData),
    insecure: config.tlsClientConfig?.insecure,
    serverName: config.tlsClientConfig?.serverName,
    proxyUrl: config.proxyUrl,
    credentials,
  };
  const problem = endpointProblem(endpoint);
  return problem ? { problem } : endpoint;
}

/** The names in `execProviderConfig.env` that have no effect, since no program runs. */
export function unreadVariablesOf(secret: Record<string, string>): string[] {
  const config = parseConfig(secret.config?.trim() || '{}');
  const exec = 'problem' in config ? undefined : execProviderOf(config);
  return exec && isBuiltIn(exec) ? unreadVariables(exec) : [];
}

function parseConfig(json: string): Config | { problem: string } {
  try {
    return Config.parse(JSON.parse(json));
  } catch (error) {
    if (!(error instanceof z.ZodError)) return { problem: 'config is not valid JSON' };
    return { problem: `${['config', ...(error.issues[0]?.path ?? [])].join('.')} is missing or of the wrong type` };
  }
}

function execProviderOf({ execProviderConfig: exec }: Config): ExecProvider | undefined {
  return exec ? { ...exec, args: exec.args ?? [], env: exec.env ?? {} } : undefined;
}

function credentialsOf(config: Config, server: string): CredentialSource | { problem: string } {
  if (config.awsAuthConfig) return eksCredentials(config.awsAuthConfig, server);
  const exec = execProviderOf(config);
  try {
    if (exec) return isBuiltIn(exec) ? builtInCredentials(exec, server) : () => runExecProvider(exec);
  } catch (error) {
    if (error instanceof TokenError) return { problem: `config.execProviderConfig: ${error.message}` };
    throw error;
  }
  return () =>
    Promise.resolve({
      authorization: authorizationOf({ ...config, token: config.bearerToken }),
      certificate: fromBase64(config.tlsClientConfig?.certData),
      key: fromBase64(config.tlsClientConfig?.keyData),
    });
}
