import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { eventually, uniqueName } from '../support/wait.js';
import { Bench, changed, MODES, podTemplate, SERVER_SIDE, widgetCrd } from './support.js';

const bench = new Bench();
const labels = { kept: 'yes', dropped: 'yes' };
const withoutDropped = (manifest: any) => changed(manifest, (it) => delete it.metadata.labels.dropped);

/** The API server discards an entry in a version that it no longer has, so the object goes straight into etcd. */
async function plant(manifest: any, plural: string, entry: any): Promise<void> {
  const stored = await bench.server.api.create(manifest, { dryRun: 'All' });
  stored.metadata.uid = randomUUID();
  Object.assign(stored.metadata.managedFields[0], entry);
  const key = `/registry/${plural}/${bench.namespace}/${manifest.metadata.name}`;
  await runOrThrow(toolPath('etcdctl'), [`--endpoints=${bench.server.etcdUrl}`, 'put', key], {
    input: JSON.stringify(stored),
  });
}

// Kinds whose status no controller writes here, since such a write would erase the entry.
const builtIn: [string, string, string, any][] = [
  [
    'batch',
    'CronJob',
    'cronjobs',
    {
      spec: {
        schedule: '0 0 1 1 *',
        suspend: true,
        jobTemplate: { spec: { template: podTemplate({}, { restartPolicy: 'Never' }) } },
      },
    },
  ],
  [
    'networking.k8s.io',
    'Ingress',
    'ingress',
    { spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } } },
  ],
  ['rbac.authorization.k8s.io', 'Role', 'roles', { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] }],
];
const owners = [
  { manager: 'kubectl-client-side-apply', operation: 'Update' },
  { manager: 'argocd-controller', operation: 'Apply' },
];

const group = `${uniqueName('stale')}.example.com`;
const widgets = new Map<string, any>();

beforeAll(async () => {
  await bench.defineKind(widgetCrd(group, ['v1alpha1', 'v1']));
  const writes = MODES.flatMap(([mode]) =>
    ['argocd-controller', 'somebody-else'].map((fieldManager) => {
      const manifest = bench.object(`${group}/v1`, 'Widget', { metadata: { labels }, spec: { size: 1 } });
      widgets.set(`${mode} ${fieldManager}`, manifest);
      return eventually(() =>
        bench.server.api.apply({ ...manifest, apiVersion: `${group}/v1alpha1` }, { fieldManager }),
      );
    }),
  );
  await Promise.all(writes);
  await bench.defineKind(widgetCrd(group));
  const [first] = widgets.values();
  await eventually(() =>
    expect(bench.server.api.apply(first, { query: { dryRun: 'All' } })).rejects.toThrow('invalid group/version'),
  );
});

describe.each(MODES)('old API versions in managedFields under %s apply', (name, mode) => {
  it.each(builtIn)('compares a %s %s, and drops a label from it', async (apiGroup, kind, plural, content) => {
    for (const owner of owners) {
      const manifest = bench.object(`${apiGroup}/v1`, kind, { metadata: { labels }, ...content });
      await plant(manifest, plural, { ...owner, apiVersion: `${apiGroup}/v1beta1` });
      expect((await bench.read(manifest)).metadata.managedFields[0].apiVersion).toBe(`${apiGroup}/v1beta1`);
      expect(await bench.differences(manifest, mode)).toEqual([]);
      expect(await bench.differences(withoutDropped(manifest), mode)).toEqual(['metadata.labels.dropped']);
      expect((await bench.sync(withoutDropped(manifest), mode)).metadata.labels).toEqual({ kept: 'yes' });
    }
  });

  it.each(['argocd-controller', 'somebody-else'])(
    'syncs in place a custom resource that %s applied',
    async (manager) => {
      const manifest = widgets.get(`${name} ${manager}`);
      const { uid } = (await bench.read(manifest)).metadata;
      expect(await bench.differences(manifest, mode)).toEqual([]);
      const after = await bench.sync({ ...withoutDropped(manifest), spec: { size: 2 } }, mode);
      expect([after.metadata.uid, after.spec]).toEqual([uid, { size: 2 }]);
      expect(after.metadata.labels).toEqual(manager === 'somebody-else' ? labels : { kept: 'yes' });
    },
  );
});

it('adopts an entry in an older version that is still served', async () => {
  const spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 3 };
  const old = bench.object('autoscaling/v1', 'HorizontalPodAutoscaler', { metadata: { labels }, spec });
  await bench.kubectlApply(old);
  const after = await bench.sync({ ...withoutDropped(old), apiVersion: 'autoscaling/v2' }, SERVER_SIDE);
  expect(after.metadata.labels).toEqual({ kept: 'yes' });
});
