import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// KubeConfig's own parsers. The class itself pulls in every generated API model, which takes 80 MB.
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { load, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { listAt, textAt, valueAt } from '../../../lib/json.js';
import { messageOf } from '../../../lib/logger.js';
import { authorizationOf, type CredentialSource, type Endpoint, endpointProblem, fromBase64 } from './endpoint.js';
import { runExecProvider } from './exec-provider.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Tokens and certificates in files are rotated in place. */
const REREAD_MS = 60_000;

interface FileUser extends User {
  directory: string;
  tokenFile?: string;
  groups: string[];
}

const Exec = z.object({
  command: z.string(),
  apiVersion: z.string().optional(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  provideClusterInfo: z.boolean().optional(),
});

/** The cluster of the given kubeconfig, else of $KUBECONFIG, else of ~/.kube/config, else the pod's own. */
export function localEndpoint(kubeconfig?: string, env = process.env): Endpoint {
  if (kubeconfig) return fromFiles([kubeconfig]);
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (listed.length > 0) return fromFiles(listed.some(existsSync) ? listed.filter(existsSync) : listed);
  const usual = join(env.HOME ?? homedir(), '.kube', 'config');
  if (existsSync(usual)) return fromFiles([usual]);
  if (env.KUBERNETES_SERVICE_HOST && existsSync(`${SERVICE_ACCOUNT}/token`)) {
    return fromPod(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443');
  }
  throw new Error('No cluster to talk to: give --kubeconfig, set KUBECONFIG, or run in a pod with a service account');
}

function fromPod(host: string, port: string): Endpoint {
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    authority: readFileSync(`${SERVICE_ACCOUNT}/ca.crt`, 'utf8'),
    credentials: storedCredentials({ name: 'pod', directory: SERVICE_ACCOUNT, tokenFile: 'token', groups: [] }),
  };
}

/** As in kubectl, the first file that defines a name wins. */
function fromFiles(paths: string[]): Endpoint {
  const files = paths.map(readKubeconfig);
  const refuse = (problem: string): never => {
    throw new Error(`Kubeconfig ${paths.join(delimiter)}: ${problem}`);
  };
  const named = <T extends { name: string }>(what: string, entries: T[], name: string): T =>
    entries.find((entry) => entry.name === name) ?? refuse(`there is no ${what} "${name}"`);

  const current = files.find((file) => file.current)?.current ?? refuse('current-context is not set');
  const context = named(
    'context',
    files.flatMap((file) => file.contexts),
    current,
  );
  const cluster = named(
    'cluster',
    files.flatMap((file) => file.clusters),
    context.cluster,
  );
  const user = context.user
    ? named(
        'user',
        files.flatMap((file) => file.users),
        context.user,
      )
    : undefined;
  const endpoint: Endpoint = {
    server: cluster.server,
    authority: fromBase64(cluster.caData) ?? (cluster.caFile && readFileSync(cluster.caFile, 'utf8')),
    insecure: cluster.skipTLSVerify,
    serverName: cluster.tlsServerName,
    proxyUrl: cluster.proxyUrl,
    actAs: user?.impersonateUser ? { user: user.impersonateUser, groups: user.groups } : undefined,
    credentials: user ? credentialsOf(user, cluster) : () => Promise.resolve({}),
  };
  const problem = endpointProblem(endpoint);
  return problem ? refuse(problem) : endpoint;
}

interface KubeconfigFile {
  current?: string;
  contexts: ReturnType<typeof newContexts>;
  clusters: Cluster[];
  users: FileUser[];
}

function readKubeconfig(path: string): KubeconfigFile {
  const directory = dirname(resolve(path));
  try {
    const config = load(readFileSync(path, 'utf8'));
    const written = listAt(config, 'users');
    return {
      current: textAt(config, 'current-context'),
      contexts: newContexts(valueAt(config, 'contexts')),
      clusters: newClusters(valueAt(config, 'clusters')).map((cluster) => ({
        ...cluster,
        caFile: cluster.caFile && resolve(directory, cluster.caFile),
      })),
      users: newUsers(written).map((user, index) => ({
        ...user,
        directory,
        tokenFile: textAt(written[index], 'user', 'tokenFile'),
        groups: listAt(written[index], 'user', 'as-groups').filter((group) => typeof group === 'string'),
      })),
    };
  } catch (error) {
    // A YAML error quotes the lines around it, which hold credentials.
    const problem = error instanceof YAMLException ? `not valid YAML at line ${error.mark.line + 1}` : messageOf(error);
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`Kubeconfig ${path}: ${problem}`);
  }
}

function credentialsOf(user: FileUser, cluster: Cluster): CredentialSource {
  if (user.exec) return execCredentials(user, cluster);
  return user.authProvider ? authProviderCredentials(user) : storedCredentials(user);
}

function storedCredentials(user: FileUser): CredentialSource {
  const read = async (file?: string): Promise<string | undefined> =>
    file ? readFile(resolve(user.directory, file), 'utf8') : undefined;
  return async () => ({
    authorization: authorizationOf({ ...user, token: (await read(user.tokenFile)) ?? user.token }),
    certificate: fromBase64(user.certData) ?? (await read(user.certFile)),
    key: fromBase64(user.keyData) ?? (await read(user.keyFile)),
    expiresAtMs: Date.now() + REREAD_MS,
  });
}

function execCredentials(user: FileUser, cluster: Cluster): CredentialSource {
  const { data: exec } = Exec.safeParse(user.exec);
  if (!exec) throw new Error(`Kubeconfig: the exec section of user "${user.name}" is not valid`);
  const provider = {
    command: exec.command.includes('/') ? resolve(user.directory, exec.command) : exec.command,
    args: exec.args ?? [],
    env: Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    apiVersion: exec.apiVersion,
    cluster: exec.provideClusterInfo
      ? { server: cluster.server, 'certificate-authority-data': cluster.caData }
      : undefined,
  };
  return () => runExecProvider(provider);
}

/** `auth-provider` (OIDC, and the retired cloud ones) is the one case that is worth loading all of KubeConfig. */
function authProviderCredentials(user: User): CredentialSource {
  return async () => {
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const config = new KubeConfig();
    config.loadFromOptions({
      clusters: [],
      users: [user],
      contexts: [{ name: 'only', user: user.name }],
      currentContext: 'only',
    });
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options).catch(() => {
      throw new Error(`the auth-provider of user "${user.name}" gave no token`);
    });
    return { authorization: textAt(options.headers, 'Authorization'), expiresAtMs: Date.now() + REREAD_MS };
  };
}
