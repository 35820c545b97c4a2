import { succeeded } from '../cluster/client.js';
import type { Cluster } from '../cluster/cluster.js';
import { classify, RequestFailedError } from '../cluster/failures.js';
import { textAt } from '../../lib/json.js';
import { formatRef } from '../../domain/resource.js';
import type { KeyStore } from './keyring.js';

const ENTRY = 'keys.json';

/** Keeps the keys in the Secret `synclog-keys`, where every replica finds the same ones. */
export function clusterKeyStore(cluster: Cluster, namespace: string, { mayCreate }: { mayCreate: boolean }): KeyStore {
  const ref = { group: '', kind: 'Secret', namespace, name: 'synclog-keys' };
  return {
    async read() {
      const secret = await cluster.get(ref);
      if (!secret) return null;
      const encoded = textAt(secret, 'data', ENTRY);
      if (encoded === undefined) throw new Error(`${formatRef(ref)} has no entry ${ENTRY}`);
      return Buffer.from(encoded, 'base64').toString();
    },
    async createIfAbsent(text) {
      if (!mayCreate)
        throw new Error(
          `--observe writes nothing to the cluster, so it cannot create ${formatRef(ref)}. Give --keys-file.`,
        );
      const response = await cluster.client.request({
        method: 'POST',
        path: `/api/v1/namespaces/${encodeURIComponent(namespace)}/secrets`,
        query: { fieldManager: 'synclog' },
        body: {
          metadata: { name: ref.name },
          immutable: true,
          data: { [ENTRY]: Buffer.from(text).toString('base64') },
        },
      });
      if (!succeeded(response) && response.status !== 409) {
        throw new RequestFailedError(`Cannot create ${formatRef(ref)}`, classify(response, ref));
      }
    },
  };
}
