import 'reflect-metadata';
import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { serveBackups } from '../infra/log/backup/server-socket.js';
import { waitAtMost } from '../lib/pause.js';
import { createLogger, type Logger } from '../lib/logger.js';
import { Shutdown } from '../lib/shutdown.js';
import { openStore } from './open-store.js';
import type { Role, ServeOptions } from '../infra/config/options.js';
import { ProbesController } from './probes.controller.js';
import { checkSandbox } from './render-sandbox.js';
import { Runtime } from './runtime.js';
import { tuneV8 } from './tune-v8.js';

const SHUTDOWN_DEADLINE_MS = 12_000;
/** Longer than a load balancer keeps an idle connection, so that it never sends a request on one that we are closing. */
const KEEP_ALIVE_MS = 120_000;

const ROLE_MODULES: Record<Role, () => Promise<Type>> = {
  api: async () => (await import('../roles/api/api.module.js')).ApiModule,
  watcher: async () => (await import('../roles/watcher/watcher.module.js')).WatcherModule,
  relay: async () => (await import('../roles/relay/relay.module.js')).RelayModule,
  worker: async () => (await import('../roles/worker/worker.module.js')).WorkerModule,
};

@Module({ controllers: [ProbesController] })
class ServerModule {
  static async of(runtime: Runtime): Promise<DynamicModule> {
    const providers = runtime.providers();
    return {
      module: ServerModule,
      global: true,
      imports: await Promise.all(runtime.options.roles.map((role) => ROLE_MODULES[role]())),
      providers,
      exports: providers,
    };
  }
}

/** Runs the roles until SIGTERM or SIGINT. Rejects if they cannot start, or if one of them has to give up. */
export async function serve(options: ServeOptions): Promise<void> {
  tuneV8();
  const logger = createLogger(options.logLevel);
  const opened = await openStore(options, logger);

  const shutdown = new Shutdown();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => shutdown.stop());

  void opened.store.db.crashed?.then((error) => shutdown.abort(error));
  const runtime = new Runtime(options, logger, opened, shutdown);
  let app: NestExpressApplication | undefined;
  let stopBackups: (() => void) | undefined;
  let stopArchiving: (() => Promise<void>) | undefined;
  try {
    await runtime.followKeys();
    if (opened.store.db.embedded) stopBackups = await serveBackups(opened.store.db, options.dataDir, logger);
    if (options.roles.some((role) => role === 'worker' || role === 'api')) await checkSandbox(runtime);
    app = await createApp(runtime, logger);
    await app.listen(options.port, options.host);
    logger.info(
      { url: await app.getUrl(), roles: options.roles, namespace: options.scope.controlNamespace },
      'Serving',
    );
    if (options.archive) {
      const { scheduleArchiving } = await import('../services/archive/schedule.js');
      stopArchiving = await scheduleArchiving(opened.store, options.archive, logger);
    }
    const error = await shutdown.requested;
    if (error) throw error;
  } finally {
    logger.info('Stopping');
    stopBackups?.();
    await waitAtMost(
      SHUTDOWN_DEADLINE_MS,
      Promise.all([app?.close(), stopArchiving?.()]).finally(() => runtime.close()),
    );
  }
}

async function createApp(runtime: Runtime, logger: Logger): Promise<NestExpressApplication> {
  const quiet = (): void => undefined;
  const app = await NestFactory.create<NestExpressApplication>(await ServerModule.of(runtime), {
    abortOnError: false,
    bodyParser: false,
    forceCloseConnections: true,
    logger: {
      log: quiet,
      warn: (message: unknown) => logger.warn(message),
      error: (err: unknown) => logger.error({ err }, 'Internal error'),
    },
  });
  app.disable('x-powered-by');
  app.getHttpServer().keepAliveTimeout = KEEP_ALIVE_MS;
  if (runtime.options.roles.includes('api')) (await import('../roles/api/api.module.js')).configureApi(app);
  return app;
}
