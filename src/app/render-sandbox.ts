import { homedir, tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type { Registry } from 'prom-client';
import type { ServeOptions } from '../infra/config/options.js';
import type { Sources } from '../infra/sources/sources.js';
import type { SandboxOptions } from '../infra/sources/tools/sandbox.js';
import type { Logger } from '../lib/logger.js';
import { addCounter, addGauge } from '../lib/metrics.js';

const POD_CREDENTIALS = '/var/run/secrets/kubernetes.io';

export function sandboxOptionsOf(options: ServeOptions): SandboxOptions {
  const { dataDir, keysFile, kubeconfig, tlsFiles, kafka } = options;
  const kubeconfigs = [kubeconfig, ...(process.env.KUBECONFIG ?? '').split(delimiter), join(homedir(), '.kube')];
  // Git's credentials are in the temporary folder while it runs.
  const hidden = [dataDir, keysFile, ...kubeconfigs, POD_CREDENTIALS, tlsFiles?.key, kafka?.tls?.keyFile, tmpdir()];
  return {
    mode: options.renderSandbox,
    mounts: options.renderMounts,
    hidden: hidden.flatMap((path) => (path ? resolve(path) : [])),
  };
}

/** Tells whether this process has a sandbox, and rejects if it must have one and has not. */
export async function checkSandbox(runtime: {
  options: ServeOptions;
  sources: Sources;
  metrics: Registry;
  logger: Logger;
}): Promise<void> {
  const { options, sources, metrics, logger } = runtime;
  const problem = await sources.sandbox.problem();
  if (problem && options.renderSandbox === 'required') {
    throw new Error(`--render-sandbox is required, and there is none: ${problem}`);
  }
  if (problem) logger.warn({ problem }, 'Rendering tools run without a sandbox');
  addGauge(metrics, 'synclog_render_sandboxed', '1 if rendering tools run in a sandbox.', () => (problem ? 0 : 1));
  addCounter(metrics, 'synclog_render_runs_total', 'Runs of rendering tools and plugins.', () => sources.toolRuns);
}
