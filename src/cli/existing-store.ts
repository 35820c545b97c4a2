import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Clusters } from '../infra/cluster/clusters.js';
import type { StoreOptions } from '../infra/config/options.js';
import { clusterKeyStore } from '../infra/keys/cluster-key-store.js';
import { fileKeyStore, Keyring } from '../infra/keys/keyring.js';
import { openDatabase } from '../infra/log/database.js';
import { catchUpKeys } from '../infra/log/keys-in-use.js';
import { createStore, type Store } from '../infra/log/store.js';
import type { Logger } from '../lib/logger.js';

/** Unlike `serve`, it never begins a log or makes keys: a mistyped flag must not leave a new, empty store behind. */
export async function openExistingStore(
  options: StoreOptions,
  logger: Logger,
  { mayBeNew = false } = {},
): Promise<Store> {
  const { databaseUrl, dataDir } = options;
  if (!mayBeNew && !databaseUrl && !existsSync(join(dataDir, 'database'))) {
    throw new Error(`There is no database in ${dataDir}. Give the --data-dir or --database-url of \`serve\`.`);
  }
  const keyring = await existingKeys(options, logger);
  const db = await openDatabase(databaseUrl ? { url: databaseUrl } : { dataDir }, logger);
  try {
    await catchUpKeys({ db, keyring });
    return createStore(db, keyring, logger, options.archiveFrom);
  } catch (error) {
    await db.close();
    throw error;
  }
}

async function existingKeys(options: StoreOptions, logger: Logger): Promise<Keyring> {
  const file = options.keysFile ?? (options.databaseUrl ? undefined : join(options.dataDir, 'keys.json'));
  const keys = file ? await fileKeyStore(file).read() : await keysInCluster(options, logger);
  if (keys !== null) return new Keyring(keys);
  const place = file ?? `the Secret ${options.scope.controlNamespace}/synclog-keys`;
  throw new Error(`The log's keys are not in ${place}. Restore them from your backup, or give --keys-file.`);
}

async function keysInCluster({ kubeconfig, scope }: StoreOptions, logger: Logger): Promise<string | null> {
  const clusters = new Clusters({ kubeconfig, readOnly: true, logger });
  try {
    return await clusterKeyStore(clusters.local, scope.controlNamespace, { mayCreate: false }).read();
  } finally {
    clusters.close();
  }
}
