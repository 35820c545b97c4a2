import { describe, expect, it } from '@jest/globals';
import { argo, configMap, deployment, namespace, service } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();
const namespaceOf = (app: TestApplication) =>
  stage.api.get({ apiVersion: 'v1', kind: 'Namespace', name: app.destination });
const withMetadata = (managedNamespaceMetadata: object | undefined) => ({ syncPolicy: { managedNamespaceMetadata } });
const SERVER_SIDE = 'ServerSideApply=true';

describe('a new namespace with server-side apply', () => {
  const everyOther = [
    'ApplyOutOfSyncOnly=true',
    'Validate=false',
    'PrunePropagationPolicy=background',
    'FailOnSharedResource=true',
    'Prune=false',
    'Delete=false',
  ];
  const cases = ['application', 'resource'].flatMap((level) =>
    [undefined, {}].flatMap((metadata) => [[], everyOther].map((others) => ({ level, metadata, others }))),
  );

  it.concurrent.each(cases)(
    'syncs at the first attempt: on the $level, metadata $metadata, with $others.length more options',
    async ({ level, metadata, others }) => {
      const annotations = level === 'resource' ? argo({ 'sync-options': SERVER_SIDE }) : {};
      const app = await stage.application({
        manifests: [deployment('web', {}, annotations)],
        options: [...(level === 'application' ? [SERVER_SIDE] : []), ...others],
        ...withMetadata(metadata),
      });

      expect(await app.operation(1)).toMatchObject({ phase: 'Succeeded', attempts: 1 });
      expect(await app.story('DryRunDeferred', 'DryRunPassed', 'NamespaceCreated', 'ApplyStarted')).toEqual([
        `DryRunPassed Namespace/${app.destination}`,
        'DryRunDeferred Deployment/web',
        `NamespaceCreated Namespace/${app.destination}`,
        'DryRunPassed Deployment/web',
        'ApplyStarted Deployment/web',
      ]);
      expect((await app.find(deployment('web'))).metadata.managedFields).toContainEqual(
        expect.objectContaining({ manager: 'argocd-controller', operation: 'Apply' }),
      );
      expect((await app.synced()).conditions).toBeUndefined();
    },
  );

  it.concurrent('applies nothing else when the deferred dry-run finds one resource invalid', async () => {
    const app = await stage.application({
      manifests: [configMap('web'), service('web'), deployment('web', { replicas: -1 })],
      options: [SERVER_SIDE],
    });

    expect(await app.operation(1)).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/dry run.*Deployment .*web: .*spec\.replicas/),
    });
    expect(await app.events('ApplyStarted')).toEqual([]);
  });

  it.concurrent('says that the namespace is missing when nothing creates it', async () => {
    const app = await stage.application({ manifests: [configMap('web')], createNamespace: false });

    expect(await app.operation(1)).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining(app.destination),
    });
    await app.patch({ spec: { syncPolicy: { syncOptions: ['CreateNamespace=true'] } } });
    await app.synced();
  });
});

describe('managedNamespaceMetadata', () => {
  it.concurrent("adds, changes and removes its keys with no commit, and keeps everyone else's", async () => {
    const destination = uniqueName('ns');
    await stage.cluster.kubectl(
      ['apply', '-f', '-'],
      JSON.stringify(namespace(destination, { labels: { owner: 'platform' } })),
    );
    const labels = { tier: 'gold', app: '${ARGOCD_APP_NAME}' };
    const app = await stage.application({
      manifests: [configMap('web')],
      destination,
      ...withMetadata({ labels, annotations: { note: 'a' } }),
    });
    await app.synced();
    expect((await namespaceOf(app)).metadata).toMatchObject({
      labels: { owner: 'platform', tier: 'gold', app: app.name },
      annotations: { note: 'a' },
    });

    await app.patch({ spec: withMetadata({ labels: { tier: 'silver', app: null }, annotations: null }) });

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded', revision: app.revision });
    const { metadata } = await namespaceOf(app);
    expect(metadata.labels).toEqual({ 'kubernetes.io/metadata.name': destination, owner: 'platform', tier: 'silver' });
    expect(Object.keys(metadata.annotations)).toEqual(['kubectl.kubernetes.io/last-applied-configuration']);
  });

  it.concurrent(
    'lets two applications share a namespace, and warns both without flapping when they disagree',
    async () => {
      const first = await stage.application({
        manifests: [configMap('a')],
        ...withMetadata({ labels: { a: '1', both: 'same' } }),
      });
      await first.synced();
      const second = await stage.application({
        manifests: [configMap('b')],
        destination: first.destination,
        ...withMetadata({ labels: { b: '2', both: 'same' } }),
      });
      expect((await second.synced()).conditions).toBeUndefined();
      expect((await namespaceOf(first)).metadata.labels).toMatchObject({ a: '1', b: '2', both: 'same' });

      await second.patch({ spec: withMetadata({ labels: { both: 'other' } }) });

      expect(await first.condition('NamespaceMetadataWarning')).toMatch(new RegExp(`${second.name}.*label both`));
      expect(await second.condition('NamespaceMetadataWarning')).toContain(first.name);
      await second.operation(2);
      for (const app of [first, second]) {
        await app.sync();
        expect((await namespaceOf(app)).metadata.labels.both).toBe('same');
      }

      await first.patch({ spec: withMetadata({ labels: { both: null } }) });
      await eventually(async () => expect((await namespaceOf(second)).metadata.labels.both).toBe('other'));
      await eventually(async () => expect((await second.synced()).conditions).toBeUndefined());
    },
  );

  it.concurrent('yields to a Namespace in Git, which is not pruned or deleted once it has left Git', async () => {
    const destination = uniqueName('ns');
    const app = await stage.application({
      manifests: [namespace(destination, { labels: { from: 'git' } }), configMap('web')],
      destination,
      metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io'] },
      ...withMetadata({ labels: { from: 'spec' } }),
    });
    await app.synced();
    expect(await app.condition('NamespaceMetadataWarning')).toContain('which wins');
    expect((await namespaceOf(app)).metadata.labels.from).toBe('git');

    await app.push([configMap('web')]);
    await app.synced();
    expect((await namespaceOf(app)).metadata.labels.from).toBe('spec');
    await app.delete();

    expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/web']);
    expect((await namespaceOf(app)).status.phase).toBe('Active');
  });

  it.concurrent('warns that it has no effect without CreateNamespace', async () => {
    const app = await stage.application({
      manifests: [],
      createNamespace: false,
      ...withMetadata({ labels: { a: 'b' } }),
    });

    expect(await app.condition('NamespaceMetadataWarning')).toContain('CreateNamespace=true');
  });
});
