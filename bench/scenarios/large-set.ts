import type { Json, Manifest } from '../../dev/kube-api.js';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { seconds } from '../report.js';
import type { Rig } from '../rig.js';
import { application, CONTROL_NAMESPACE, files, forEach, names } from '../workload.js';

/** A namespace that synclog does not watch. */
const BARE_NAMESPACE = 'bare';

function applicationSet(namespace: string, repoURL: string): Manifest {
  const { apiVersion, metadata, spec } = application('{{path.basename}}', repoURL, {});
  return {
    apiVersion,
    kind: 'ApplicationSet',
    metadata: { namespace, name: 'fleet' },
    spec: {
      generators: [{ git: { repoURL, revision: 'main', directories: [{ path: '*' }] } }],
      template: { metadata: { name: metadata.name }, spec },
    },
  };
}

async function measure(rig: Rig, count: number): Promise<Figures> {
  const { api } = rig.cluster;
  const all = names(count);
  rig.repository.commit(files(all, 0));
  await api.createNamespace(BARE_NAMESPACE);
  await rig.launch();
  await rig.settle();

  const watched = rig.watch(`/apis/argoproj.io/v1alpha1/namespaces/${BARE_NAMESPACE}/applications`);
  const { apiVersion, kind, metadata: owner } = await api.create(applicationSet(BARE_NAMESPACE, rig.repository.url));
  const metadata = {
    namespace: BARE_NAMESPACE,
    finalizers: ['resources-finalizer.argocd.argoproj.io'],
    ownerReferences: [
      { apiVersion, kind, name: owner.name, uid: owner.uid, controller: true, blockOwnerDeletion: true },
    ],
  };
  const bare = await seconds(async () => {
    await forEach(all, (name) =>
      api.create({ ...application(name, rig.repository.url, {}), metadata: { name, ...metadata } }),
    );
    await watched.until(all, () => true);
  });
  await rig.settle();

  const set = applicationSet(CONTROL_NAMESPACE, rig.repository.url);
  const made = await seconds(() => Promise.all([api.create(set), rig.applications.until(all, () => true)]));
  await rig.applications.until(all, ({ status }) => status?.sync?.status === 'OutOfSync');
  // The set's status follows a little later, and that write must not count against the commit.
  await rig
    .watch(`/apis/argoproj.io/v1alpha1/namespaces/${CONTROL_NAMESPACE}/applicationsets`)
    .until(['fleet'], ({ status }) => status?.resources?.every((one: Json) => one.status === 'OutOfSync'));
  await rig.settle();

  const version = async (): Promise<number> => (await rig.ask('GET', '/api/v1/applicationsets/fleet')).synclog.version;
  const before = { events: await version(), set: await api.get(set) };
  const revision = rig.repository.commit({ 'README.md': 'No parameter changes' });
  await rig.sendWebhook();
  await rig.applications.until(all, ({ status }) => status?.sync?.revision === revision);
  await rig.settle();
  const isWritten = (await api.get(set)).metadata.resourceVersion !== before.set.metadata.resourceVersion;
  return {
    'The bare creates': ['s', bare],
    'From the set to its last Application': ['s', made],
    '… against the bare creates': ['×', made / bare],
    'Events of the set for a commit that changes no parameter': ['', (await version()) - before.events],
    'Writes to the set for it': ['', Number(isWritten)],
  };
}

export function largeSet(options: BenchOptions): Promise<void> {
  const { apps = 1000 } = options;
  return compareModes(`An ApplicationSet of ${apps} Git directories`, options, (rig) => measure(rig, apps));
}
