import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { load } from 'js-yaml';
import { chartFolder, helm } from '../../dev/helm-release.js';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';
import { kustomize, parseManifests } from './manifests.js';

const postgresql = { existingSecret: 'database' };
const archive = { to: 's3://records/synclog', after: '90d' };
const kafka = { brokers: ['kafka:9092'] };

async function render(values: Json): Promise<Manifest[]> {
  return parseManifests(await helm(['template', 'synclog', chartFolder, '--namespace=argocd'], values));
}

const named = (manifests: Manifest[], kind: string, name: string): Json =>
  manifests.find((one) => one.kind === kind && one.metadata.name === name);

const namesOf = (manifests: Manifest[], kind: string) =>
  manifests.filter((one) => one.kind === kind).map(({ metadata }) => metadata.name);

function rightsIn(manifests: Manifest[]): Record<string, Json> {
  return Object.fromEntries(
    manifests
      .filter(({ apiVersion }) => apiVersion.startsWith('rbac.'))
      .map(({ kind, metadata, rules, roleRef, subjects }) => [
        `${kind} ${metadata.namespace ?? ''}/${metadata.name}`,
        { rules, roleRef, subjects },
      ]),
  );
}

describe('the chart', () => {
  it('gives exactly the rights that the kustomization gives', async () => {
    const [chart, kustomization] = await Promise.all([
      render({ postgresql, kafka }),
      kustomize(join(repositoryRoot, 'k8s')),
    ]);
    expect(rightsIn(chart)).toEqual(rightsIn(kustomization));
  });

  it.each([
    ['createKeys', 'create-keys.yaml'],
    ['rotateKeys', 'rotate-keys.yaml'],
    ['apiDiff', 'api-diff.yaml'],
    ['apiManage', 'api-manage.yaml'],
    ['people', 'people.yaml'],
  ])('leaves out for rbac.%s what %s has', async (key, file) => {
    const all = await render({ postgresql });
    const fewer = await render({ postgresql, rbac: { [key]: false } });
    const idsOf = (manifests: Manifest[]) => manifests.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
    const inFile = parseManifests(readFileSync(join(repositoryRoot, 'k8s/rbac', file), 'utf8'));
    expect(idsOf([...fewer, ...inFile])).toEqual(idsOf(all));
  });

  it('has the version of the package', () => {
    const { version } = JSON.parse(readFileSync(join(repositoryRoot, 'package.json'), 'utf8'));
    expect(load(readFileSync(join(chartFolder, 'Chart.yaml'), 'utf8'))).toMatchObject({ version, appVersion: version });
  });

  it('has no relay without Kafka', async () => {
    const manifests = await render({ postgresql });
    expect(namesOf(manifests, 'Deployment')).toEqual(['synclog-api', 'synclog-watcher', 'synclog-worker']);
    expect(JSON.stringify(manifests)).not.toContain('relay');
  });

  it('gives cloud identities to all roles and to one, and keeps the labels that select pods', async () => {
    const manifests = await render({
      postgresql,
      serviceAccountAnnotations: { role: 'all' },
      podLabels: { 'azure.workload.identity/use': 'true', 'app.kubernetes.io/name': 'other' },
      roles: { worker: { serviceAccountAnnotations: { role: 'worker' }, podLabels: { team: 'a' } } },
    });
    const labelsOf = (name: string) => named(manifests, 'Deployment', name).spec.template.metadata.labels;
    expect(named(manifests, 'ServiceAccount', 'synclog-api').metadata.annotations).toEqual({ role: 'all' });
    expect(named(manifests, 'ServiceAccount', 'synclog-worker').metadata.annotations).toEqual({ role: 'worker' });
    expect(labelsOf('synclog-api')).not.toHaveProperty('team');
    expect(labelsOf('synclog-worker')).toMatchObject({
      team: 'a',
      'azure.workload.identity/use': 'true',
      'app.kubernetes.io/name': 'synclog',
    });
  });

  it("takes Kafka's credentials from Secrets, and writes numbers in full", async () => {
    const tls = { caSecret: 'ca', clientSecret: 'client' };
    const sasl = { mechanism: 'plain', existingSecret: 'sasl' };
    const settings = { SYNCLOG_CACHE_LIMIT: 20_000_000_000, SYNCLOG_OBSERVE: true };
    const manifests = await render({ postgresql, kafka: { ...kafka, tls, sasl }, settings });
    const { data } = named(manifests, 'ConfigMap', 'synclog-settings');
    const { containers, volumes } = named(manifests, 'Deployment', 'synclog-relay').spec.template.spec;
    const secretAt = (path: string) => {
      const mount = containers[0].volumeMounts.find(({ mountPath }: Json) => path.startsWith(mountPath));
      return volumes.find(({ name }: Json) => name === mount.name).secret.secretName;
    };

    expect(data).toMatchObject({ SYNCLOG_CACHE_LIMIT: '20000000000', SYNCLOG_OBSERVE: 'true' });
    expect(['CA', 'CERT', 'KEY'].map((file) => secretAt(data[`SYNCLOG_KAFKA_${file}_FILE`]))).toEqual([
      'ca',
      'client',
      'client',
    ]);
    expect(containers[0].env).toContainEqual({
      name: 'SYNCLOG_KAFKA_SASL_PASSWORD',
      valueFrom: { secretKeyRef: { name: 'sasl', key: 'password' } },
    });
  });

  it("gives the archiver's credentials only to the watchers", async () => {
    const manifests = await render({ postgresql, kafka, archive: { ...archive, existingSecret: 'archiver' } });
    const holders = manifests.filter((one) => JSON.stringify(one).includes('SYNCLOG_ARCHIVE_DATABASE_URL'));
    expect(holders.map(({ metadata }) => metadata.name)).toEqual(['synclog-watcher']);
  });

  it('admits only its own namespace to the API, and nobody for an empty list', async () => {
    const ingressOf = async (values: Json) =>
      (await render(values))
        .filter(({ kind }) => kind === 'NetworkPolicy')
        .map(({ spec }) => [spec.podSelector.matchLabels['app.kubernetes.io/component'] ?? 'all', spec.ingress]);
    expect(await ingressOf({ postgresql })).toEqual([
      ['all', undefined],
      ['api', [{ from: [{ podSelector: {} }], ports: [{ port: 8080 }] }]],
    ]);
    expect(await ingressOf({ networkPolicy: { apiFrom: [] } })).toEqual([['all', undefined]]);
  });

  it.each<[Json, string]>([
    [{ postgres: {} }, "'postgres' not allowed"],
    [{ sandbox: { mode: 'on' } }, '/sandbox/mode'],
    [{ kafka }, 'kafka.brokers needs postgresql'],
    [{ postgresql, kafka: { ...kafka, sasl: { mechanism: 'plain' } } }, 'go together'],
    [{ postgresql, roles: { worker: { maxReplicas: 4 } } }, 'maxReplicas needs kafka.brokers'],
    [{ postgresql, persistence: { existingClaim: 'data' } }, 'existingClaim is for the embedded database'],
    [{ postgresql, archive }, 'archive.existingSecret is needed'],
    [{ archive: { ...archive, to: '/tmp/archive' } }, 'would be lost with the pod'],
    [
      {
        archive: { ...archive, to: '/archive' },
        extraVolumes: [{ name: 'archive', emptyDir: {} }],
        extraVolumeMounts: [{ name: 'archive', mountPath: '/archive' }],
      },
      'would be lost with the pod',
    ],
    [{ monitoring: { enabled: true } }, 'needs networkPolicy.metricsFrom'],
    [{ settings: { SYNCLOG_PORT: 80 } }, 'settings.SYNCLOG_PORT is set by the chart'],
    [{ settings: { SYNCLOG_ADMIN_TOKEN: 'x' } }, 'would go into a ConfigMap'],
  ])('refuses %j', (values, message) => expect(render(values)).rejects.toThrow(message));
});
