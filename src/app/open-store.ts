import { join } from 'node:path';
import { Clusters } from '../infra/cluster/clusters.js';
import { namespaceRef } from '../domain/resource.js';
import { openDatabase } from '../infra/log/database.js';
import { type LogIdentity, openLogIdentity, readLogIdentity } from '../infra/log/identity.js';
import { catchUpKeys } from '../infra/log/keys-in-use.js';
import { createStore, type Store } from '../infra/log/store.js';
import { clusterKeyStore } from '../infra/keys/cluster-key-store.js';
import { fileKeyStore, generateKeys, Keyring, type KeyStore, loadKeyring } from '../infra/keys/keyring.js';
import type { Logger } from '../lib/logger.js';
import type { StoreOptions } from '../infra/config/options.js';

export interface OpenStore {
  store: Store;
  identity: LogIdentity;
  clusters: Clusters;
}

function keyStoreOf({ keysFile, databaseUrl, dataDir, observe, scope }: StoreOptions, clusters: Clusters): KeyStore {
  if (keysFile) return fileKeyStore(keysFile);
  if (!databaseUrl) return fileKeyStore(join(dataDir, 'keys.json'));
  return clusterKeyStore(clusters.local, scope.controlNamespace, { mayCreate: !observe });
}

/** Opens the log, and refuses one that belongs to another cluster, namespace, set of keys or topic. */
export async function openStore(options: StoreOptions, logger: Logger): Promise<OpenStore> {
  const { kubeconfig, requestsPerSecond, databaseUrl, dataDir, kafka, scope } = options;
  const clusters = new Clusters({ kubeconfig, requestsPerSecond, readOnly: options.observe, logger });
  try {
    // A cluster has no name of its own. This namespace is made with it, and cannot be deleted.
    const cluster = (await clusters.local.get(namespaceRef('kube-system')))?.metadata.uid ?? '';
    if (!databaseUrl) logger.info({ dataDir }, 'Opening the embedded database; making a new one takes some seconds');
    const db = await openDatabase(databaseUrl ? { url: databaseUrl } : { dataDir }, logger);
    try {
      const checkTopics = async (store: Store): Promise<void> => {
        if (!kafka) return;
        const { checkTopicsMatchLog } = await import('../infra/transport/topic-check.js');
        await checkTopicsMatchLog(kafka, await readLogIdentity(store.log), store, logger);
      };
      const keys = keyStoreOf(options, clusters);
      // New keys beside an existing log, be that only in Kafka, would open nothing and be in the way of the restored ones.
      const isNew = (await db.query('SELECT FROM events LIMIT 1')).length === 0;
      const makesKeys = isNew && (await keys.read()) === null;
      if (makesKeys) await checkTopics(createStore(db, new Keyring(generateKeys()), logger));
      const store = createStore(db, await loadKeyring(keys, { mayCreate: isNew }), logger, options.archiveFrom);
      if (!makesKeys) await checkTopics(store);
      const { ids, knownIds } = store.keyring;
      const identity = await openLogIdentity(
        store.log,
        { cluster, namespace: scope.controlNamespace, keys: ids },
        knownIds,
      );
      await catchUpKeys(store);
      return { store, identity, clusters };
    } catch (error) {
      await db.close();
      throw error;
    }
  } catch (error) {
    clusters.close();
    throw error;
  }
}
