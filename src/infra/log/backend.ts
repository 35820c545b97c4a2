import pg from 'pg';
import { RULES_VERSION } from '../../domain/operation/rules.js';
import type { Logger } from '../../lib/logger.js';
import type { Queryable } from './database.js';
import { withLibpqSslMode } from './ssl-mode.js';

/** What differs between a PostgreSQL server and the embedded one. */
export interface Backend {
  readonly embedded: boolean;
  /** For messages. Never holds a password. */
  readonly description: string;
  readonly pool: pg.PoolConfig;
  /** Begins the upkeep that a server does by itself. */
  maintain?(db: Queryable, logger: Logger): Promise<void>;
  listen(channel: string, hear: (payload: string) => void): () => void;
  /** Why it could store nothing more, by a look at its disk. */
  diskProblem?(): Promise<string | null>;
  /** Resolves when it has stopped for good, which only a new process can mend. */
  readonly crashed?: Promise<Error>;
  /** Told of an error that ends a session. */
  sessionEnded?(error: unknown): void;
  close(): Promise<void>;
}

/** Tells other processes which rules this one knows. The first release called its sessions plain `synclog`. */
const SESSION_NAME = `synclog/${RULES_VERSION}`;

const RECONNECT_MS = 1000;

export function serverBackend(url: string, logger: Logger): Backend {
  const address = URL.parse(url);
  // An unescaped "/", "?" or "#" in a password ends the host early, and the rest would then be shown as the path.
  const isMisread = address && `${address.pathname}${address.hash}${address.search.split('=')[0]}`.includes('@');
  if (!address || isMisread || !/^postgres(ql)?:$/.test(address.protocol)) {
    throw new Error(
      'The database URL must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE, ' +
        'with special characters in the password percent-encoded.',
    );
  }
  const pool: pg.PoolConfig = {
    connectionString: withLibpqSslMode(url),
    application_name: SESSION_NAME,
    max: 8,
    idleTimeoutMillis: 60_000,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  const closing = new AbortController();
  return {
    embedded: false,
    description: `the database at ${address.host}${address.pathname}`,
    pool,
    listen(channel, hear) {
      const ended = new AbortController();
      keepListening(pool, channel, hear, AbortSignal.any([ended.signal, closing.signal]), logger);
      return () => ended.abort();
    },
    close: () => Promise.resolve(closing.abort()),
  };
}

function keepListening(
  config: pg.ClientConfig,
  channel: string,
  hear: (payload: string) => void,
  signal: AbortSignal,
  logger: Logger,
): void {
  if (signal.aborted) return;
  const client = new pg.Client(config);
  const hangUp = (): void => void client.end();
  const fail = (err: unknown): void => {
    logger.debug({ err }, 'Not hearing database notifications; polling meanwhile');
    hangUp();
  };
  signal.addEventListener('abort', hangUp);
  client.on('notification', ({ payload }) => hear(payload ?? ''));
  client.on('error', fail);
  client.once('end', () => {
    signal.removeEventListener('abort', hangUp);
    setTimeout(() => keepListening(config, channel, hear, signal, logger), RECONNECT_MS).unref();
  });
  client
    .connect()
    .then(() => client.query(`LISTEN ${pg.escapeIdentifier(channel)}`))
    .catch(fail);
}
