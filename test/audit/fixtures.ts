import { openLogIdentity } from '../../src/infra/log/identity.js';
import type { Store } from '../../src/infra/log/store.js';
import { keyring, type Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';

export async function newLog(resources: Resources): Promise<Store> {
  const store = await resources.store({ url: await freshDatabase() });
  await openLogIdentity(store.log, { cluster: 'c', namespace: 'argocd', keys: keyring.ids });
  return store;
}
