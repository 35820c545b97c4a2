import { Clusters } from '../infra/cluster/clusters.js';
import { ControlConfig } from '../infra/config/control-config.js';
import { SignInConfig } from '../infra/config/sign-in-config.js';
import { DexProcess } from '../infra/dex/dex-process.js';
import { createLogger } from '../lib/logger.js';
import { Shutdown } from '../lib/shutdown.js';

export interface DexOptions {
  dexProgram: string;
  host: string;
  port: number;
  kubeconfig?: string;
  namespace: string;
}

/** Runs Dex until SIGTERM or SIGINT, or until it ends by itself. */
export async function runDex({ dexProgram, host, port, kubeconfig, namespace }: DexOptions): Promise<void> {
  const logger = createLogger('info');
  const shutdown = new Shutdown();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => shutdown.stop());
  const clusters = new Clusters({ kubeconfig, readOnly: true, logger });
  const control = new ControlConfig(clusters, namespace, logger);
  const config = new SignInConfig(control, clusters.local, namespace, {}, logger);
  const dex = new DexProcess(dexProgram, logger, (error) => shutdown.abort(error));

  const configure = (): void => {
    const settings = config.settings().dex;
    if (!settings) logger.info('Waiting for a dex.config that can be used');
    const web = { http: `${host.includes(':') ? `[${host}]` : host}:${port}` };
    dex.configure(settings && { ...settings.config, web }).catch((error: unknown) => shutdown.abort(error as Error));
  };
  void config.synced.then(() => {
    config.subscribe(configure);
    configure();
  });

  const error = await shutdown.requested;
  config.stop();
  control.stop();
  clusters.close();
  await dex.close();
  if (error) throw error;
}
