// A log is bound to its cluster's identity, and to the uids and resourceVersions of its objects. The API server lets
// nobody choose those, so a cluster is saved and restored below it.
import type { Json } from '../../dev/kube-api.js';

/** As etcd's JSON gateway has them, with `key` and `value` in base64. */
export interface EtcdEntry {
  key: string;
  value: string;
  mod_revision: string;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

async function call(etcdUrl: string, method: string, body: Json): Promise<Json> {
  const response = await fetch(`${etcdUrl}/v3/kv/${method}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd answered ${response.status}: ${await response.text()}`);
  return response.json();
}

export async function saveEtcd(etcdUrl: string, isWanted: (key: string) => boolean): Promise<EtcdEntry[]> {
  const { kvs } = await call(etcdUrl, 'range', {
    key: base64('/registry/'),
    range_end: base64('/registry0'),
    sort_target: 'MOD',
    sort_order: 'ASCEND',
  });
  return kvs
    .filter(({ key }: EtcdEntry) => isWanted(Buffer.from(key, 'base64').toString()))
    .map(({ key, value, mod_revision }: EtcdEntry) => ({ key, value, mod_revision }));
}

/** Into an empty etcd. Each entry gets the revision that it had, which is its object's resourceVersion. */
export async function restoreEtcd(etcdUrl: string, entries: EtcdEntry[]): Promise<void> {
  let revision = 1;
  for (const { key, value, mod_revision } of entries) {
    const gap = Number(mod_revision) - revision - 1;
    await Promise.all(Array.from({ length: gap }, () => call(etcdUrl, 'put', { key: base64('/filler') })));
    await call(etcdUrl, 'put', { key, value });
    revision = Number(mod_revision);
  }
}
