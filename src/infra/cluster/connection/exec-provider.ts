import { execFile, type ExecFileException } from 'node:child_process';
import { z } from 'zod';
import { authorizationOf, type Credentials } from './endpoint.js';

const TIMEOUT_MS = 30_000;
const RENEW_EARLY_MS = 10_000;

export interface ExecProvider {
  command: string;
  args: string[];
  env: Record<string, string>;
  apiVersion?: string;
  /** What `provideClusterInfo` hands to the program. */
  cluster?: Record<string, unknown>;
}

const ExecCredential = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Runs a credential plugin. What it prints never goes into an error, since either stream may hold a token. */
export async function runExecProvider(provider: ExecProvider): Promise<Credentials> {
  const output = await run(provider);
  try {
    const { status } = ExecCredential.parse(JSON.parse(output));
    return {
      authorization: authorizationOf(status),
      certificate: status.clientCertificateData,
      key: status.clientKeyData,
      expiresAtMs: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) - RENEW_EARLY_MS : undefined,
    };
  } catch {
    throw new Error(`the credential plugin ${provider.command} did not print an ExecCredential`);
  }
}

function run({ command, args, env, apiVersion, cluster }: ExecProvider): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('SYNCLOG_'));
  const info = {
    apiVersion: apiVersion ?? 'client.authentication.k8s.io/v1beta1',
    kind: 'ExecCredential',
    spec: { interactive: false, cluster },
  };
  const environment = { ...Object.fromEntries(inherited), ...env, KUBERNETES_EXEC_INFO: JSON.stringify(info) };
  return new Promise((resolve, reject) => {
    const child = execFile(
      command,
      args,
      { env: environment, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' },
      (error, stdout) =>
        error ? reject(new Error(`the credential plugin ${command} ${ending(error)}`)) : resolve(stdout),
    );
    child.stdin?.end();
  });
}

function ending(error: ExecFileException): string {
  if (error.code === 'ENOENT') return 'is not installed';
  if (typeof error.code === 'number') return `exited with status ${error.code}`;
  return error.killed ? `did not finish in ${TIMEOUT_MS / 1000} s` : `failed (${error.code ?? error.signal})`;
}
