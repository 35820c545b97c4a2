import { succeeded } from '../cluster/client.js';
import type { Cluster } from '../cluster/cluster.js';
import { classify, RequestFailedError } from '../cluster/failures.js';
import { type JsonObject, textAt } from '../../lib/json.js';
import { ANNOTATIONS } from '../../domain/annotations.js';
import { formatRef, type KubeObject, refOf } from '../../domain/resource.js';
import { hasAllOf, parseKeys } from './generations.js';
import type { KeyStore } from './key-store.js';

const ENTRY = 'keys.json';
/** A replacement takes four, and a rival's may undo some. */
const MOST_STEPS = 12;

/**
 * Keeps the keys in the Secret `synclog-keys`, where every replica finds the same ones. It is immutable, so a rotation
 * deletes it and makes it anew, while `synclog-keys-next` holds all the keys.
 */
export function clusterKeyStore(cluster: Cluster, namespace: string, { mayCreate }: { mayCreate: boolean }): KeyStore {
  const ref = { group: '', kind: 'Secret', namespace, name: 'synclog-keys' };
  const nextRef = { ...ref, name: `${ref.name}-next` };
  return {
    place: `the Secret ${namespace}/${ref.name}`,
    async read() {
      // A role from before rotation may not read the second. A rotation may also end between the first two requests.
      const secret =
        (await cluster.get(ref)) ?? (await cluster.get(nextRef).catch(nullIfForbidden)) ?? (await cluster.get(ref));
      return secret && keysIn(secret);
    },
    async replace(read, wanted, writes) {
      // Our own draft came after a rival had finished, so nothing was ever sealed with it.
      const isOvertaken = (next: KubeObject, secret: KubeObject): boolean =>
        wanted !== read &&
        keysIn(next) === wanted &&
        keysIn(secret) !== read &&
        hasAllOf(parseKeys(keysIn(secret)), parseKeys(read));
      for (let step = 0; step < MOST_STEPS; step++) {
        const [secret, next] = [await cluster.get(ref), await cluster.get(nextRef)];
        if (next && !secret) await writes.create(copyOf(next, ref.name, keysIn(next)));
        else if (next && secret)
          await writes.delete(!isOvertaken(next, secret) && isAhead(next, secret) ? secret : next);
        else if (secret && keysIn(secret) === read && wanted !== read)
          await writes.create(copyOf(secret, nextRef.name, wanted));
        else return;
      }
      throw new Error(`${formatRef(ref)} keeps changing, or a finalizer holds it`);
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

function keysIn(secret: KubeObject): string {
  const encoded = textAt(secret, 'data', ENTRY);
  if (encoded === undefined) throw new Error(`${formatRef(refOf(secret))} has no entry ${ENTRY}`);
  return Buffer.from(encoded, 'base64').toString();
}

/** Neither may be deleted unless the other has all its keys. */
function isAhead(next: KubeObject, secret: KubeObject): boolean {
  const [later, earlier] = [parseKeys(keysIn(next)), parseKeys(keysIn(secret))];
  if (hasAllOf(earlier, later)) return false;
  if (hasAllOf(later, earlier)) return true;
  throw new Error(
    `${formatRef(refOf(next))} holds other keys than ${secret.metadata.name}. Delete it if no log needs them`,
  );
}

function copyOf({ metadata, data, ...secret }: KubeObject, name: string, text: string): KubeObject {
  const { namespace, labels, annotations: { [ANNOTATIONS.lastApplied]: applied, ...annotations } = {} } = metadata;
  return {
    ...secret,
    metadata: { namespace, name, labels, annotations },
    data: { ...(data as JsonObject), [ENTRY]: Buffer.from(text).toString('base64') },
  };
}

function nullIfForbidden(error: unknown): null {
  if (error instanceof RequestFailedError && error.failure.code === 403) return null;
  throw error;
}
