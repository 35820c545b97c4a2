import { z } from 'zod';
import type { ClusterInfo } from '../../../domain/events/values.js';
import { withoutCredentials } from '../../../domain/repository-url.js';
import { LOCAL_CLUSTER } from '../../../domain/resource.js';
import { authorizationOf, type CredentialSource, type Endpoint, endpointProblem, fromBase64 } from './endpoint.js';
import { runExecProvider } from './exec-provider.js';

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
  awsAuthConfig: z.unknown().optional(),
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
    ...(/^(true|t|1)$/i.test(secret.skipReconcile ?? '') && { skipReconcile: true }),
  };
}

/** A problem names keys and never values. */
export function endpointOf(secret: Record<string, string>): Endpoint | { problem: string } {
  const config = parseConfig(secret.config?.trim() || '{}');
  if ('problem' in config) return config;
  if (config.awsAuthConfig) {
    return { problem: 'awsAuthConfig is not supported; use execProviderConfig with "aws eks get-token"' };
  }
  const endpoint: Endpoint = {
    server: secret.server?.trim() ?? '',
    authority: fromBase64(config.tlsClientConfig?.caData),
    insecure: config.tlsClientConfig?.insecure,
    serverName: config.tlsClientConfig?.serverName,
    proxyUrl: config.proxyUrl,
    credentials: credentialsOf(config),
  };
  const problem = endpointProblem(endpoint);
  return problem ? { problem } : endpoint;
}

function parseConfig(json: string): Config | { problem: string } {
  try {
    return Config.parse(JSON.parse(json));
  } catch (error) {
    if (!(error instanceof z.ZodError)) return { problem: 'config is not valid JSON' };
    return { problem: `${['config', ...(error.issues[0]?.path ?? [])].join('.')} is missing or of the wrong type` };
  }
}

function credentialsOf(config: Config): CredentialSource {
  const exec = config.execProviderConfig;
  if (exec) return () => runExecProvider({ ...exec, args: exec.args ?? [], env: exec.env ?? {} });
  return () =>
    Promise.resolve({
      authorization: authorizationOf({ ...config, token: config.bearerToken }),
      certificate: fromBase64(config.tlsClientConfig?.certData),
      key: fromBase64(config.tlsClientConfig?.keyData),
    });
}
