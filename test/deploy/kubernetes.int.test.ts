import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { installCrds } from '../../dev/crds.js';
import { KubeApi, type Manifest } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';
import { type Cluster, sharedCluster } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { installationIn, kustomize } from './manifests.js';

const roles = ['api', 'relay', 'watcher', 'worker'];
const namespace = uniqueName('install');
const installed = (name: string) => `${namespace}-synclog-${name}`;
const rbac = 'rbac.authorization.k8s.io';
let cluster: Cluster;
let manifests: Manifest[];

beforeAll(async () => {
  cluster = await sharedCluster();
  manifests = await installationIn(namespace, ['dex']);
  await installCrds(cluster.api);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
  for (const manifest of manifests) await cluster.api.create(manifest, { fieldValidation: 'Strict' });
});

/** `request` is `VERB RESOURCE[.GROUP][/NAME]`. */
async function may(account: string, request: string, where = namespace): Promise<boolean> {
  const [, verb, resource, group, name] = /^(\w+) (\w+)\.?([^/]*)\/?(.*)$/.exec(request) ?? [];
  const user = `system:serviceaccount:${namespace}:${installed(account)}`;
  const review = await cluster.api.create({
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SubjectAccessReview',
    metadata: {},
    spec: { user, resourceAttributes: { verb, resource, group, name, namespace: where } },
  });
  return review.status.allowed;
}

async function expectAllowed(accounts: string[], request: string, where: string, expected: string[]) {
  await eventually(async () => {
    const answers = await Promise.all(accounts.map((account) => may(account, request, where)));
    expect(accounts.filter((_, index) => answers[index])).toEqual(expected);
  });
}

describe('the installation', () => {
  it('gives each role pods that meet the restricted security standard, under its own account', async () => {
    for (const role of roles) {
      const labelSelector = `app.kubernetes.io/component=${role}`;
      await eventually(async () => {
        const [pod] = await cluster.api.list({ apiVersion: 'v1', kind: 'Pod', namespace }, { labelSelector });
        expect(pod.spec.serviceAccountName).toBe(installed(role));
        expect(pod.spec.containers).toMatchObject([{ image: 'synclog:0.1.0', args: ['serve', `--roles=${role}`] }]);
        const settings = pod.spec.containers[0].envFrom[0].configMapRef.name;
        await cluster.api.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: settings });
      });
    }
  });

  it('runs Dex beside them, and tells the API where', async () => {
    const labelSelector = 'app.kubernetes.io/component=dex';
    const [pod] = await eventually(async () => {
      const pods = await cluster.api.list({ apiVersion: 'v1', kind: 'Pod', namespace }, { labelSelector });
      return pods.length > 0 && pods;
    });

    expect(pod.spec).toMatchObject({
      initContainers: [{ image: 'dexidp/dex:v2.44.0' }],
      containers: [{ image: 'synclog:0.1.0' }],
    });
    expect(manifests.find(({ kind }) => kind === 'ConfigMap')?.data).toHaveProperty('SYNCLOG_DEX_SERVER');
    await expectAllowed(['api', 'dex', 'relay'], 'patch secrets/argocd-secret', namespace, ['api']);
  });

  it('has a disruption budget that finds the two pods of each role', async () => {
    await eventually(async () => {
      const budgets = await cluster.api.list({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', namespace });
      expect(budgets.map((budget) => budget.status.expectedPods)).toEqual([2, 2, 2, 2]);
    });
  });

  it('holds nothing whose deletion would delete an Application', () => {
    const kinds = manifests.map(({ kind }) => kind);
    expect(kinds).not.toContain('Namespace');
    expect(kinds).not.toContain('CustomResourceDefinition');
  });

  it('lets the API role dry-run a Role that grants more than it has, for a diff', async () => {
    const api = new KubeApi({ ...cluster, token: await cluster.api.serviceAccountToken(namespace, installed('api')) });
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['deletecollection'] }];
    const role = { apiVersion: `${rbac}/v1`, kind: 'Role', metadata: { namespace, name: 'cleaner' }, rules };
    expect(await api.apply(role, { query: { dryRun: 'All' } })).toMatchObject({ rules });
  });

  it.each(['delete deployments.apps', 'impersonate serviceaccounts'])(
    'lets the API role %s, for a dry-run',
    (request) => expectAllowed(roles, request, '', ['api', 'worker']),
  );
});

describe('the rights for managing, without those for diffs', () => {
  beforeAll(() =>
    cluster.api.delete({ apiVersion: `${rbac}/v1`, kind: 'ClusterRoleBinding', name: installed('api-diff') }),
  );

  it.each([
    ['delete applications.argoproj.io', 'elsewhere', ['api', 'worker']],
    ['update appprojects.argoproj.io', 'at home', ['api', 'worker']],
    ['delete secrets', 'at home', ['api', 'worker']],
    ['delete secrets', 'elsewhere', ['worker']],
  ])('allows %s %s to %j', (request, place, expected) =>
    expectAllowed(roles, request, place === 'at home' ? namespace : '', expected),
  );
});

describe('the rights of the roles, without the optional ones for diffs and for managing', () => {
  beforeAll(async () => {
    const binding = { apiVersion: `${rbac}/v1`, name: installed('api-manage') };
    await cluster.api.delete({ ...binding, kind: 'ClusterRoleBinding' });
    await cluster.api.delete({ ...binding, kind: 'RoleBinding', namespace });
  });

  it.each([
    ['get namespaces/kube-system', 'elsewhere', roles],
    ['get secrets/synclog-keys', 'at home', roles],
    ['get secrets/synclog-keys-next', 'at home', roles],
    ['delete secrets/synclog-keys', 'at home', ['api', 'worker']],
    ['delete secrets/synclog-keys-next', 'at home', ['api', 'worker']],
    ['delete secrets/argocd-secret', 'at home', ['worker']],
    ['create secrets', 'at home', roles],
    ['watch secrets', 'at home', ['api', 'watcher', 'worker']],
    ['create tokenreviews.authentication.k8s.io', 'elsewhere', ['api', 'worker']],
    ['create subjectaccessreviews.authorization.k8s.io', 'elsewhere', ['api', 'worker']],
    ['list roles.rbac.authorization.k8s.io', 'elsewhere', ['api', 'watcher', 'worker']],
    ['list applications.argoproj.io', 'elsewhere', ['api', 'watcher', 'worker']],
    ['list secrets', 'elsewhere', ['watcher', 'worker']],
    ['patch applications.argoproj.io', 'elsewhere', ['watcher', 'worker']],
    ['create appprojects.argoproj.io', 'at home', ['watcher', 'worker']],
    ['delete applications.argoproj.io', 'at home', ['worker']],
    ['patch deployments.apps', 'elsewhere', ['worker']],
    ['impersonate serviceaccounts', 'elsewhere', ['worker']],
  ])('allows %s %s to %j', (request, place, expected) =>
    expectAllowed(roles, request, place === 'at home' ? namespace : '', expected),
  );
});

describe('the roles for people', () => {
  const people = ['viewer', 'syncer', 'auditor'];

  beforeAll(async () => {
    for (const name of people.map(installed)) {
      await cluster.api.create({
        apiVersion: `${rbac}/v1`,
        kind: 'RoleBinding',
        metadata: { namespace, name },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', namespace, name }],
      });
    }
  });

  it.each([
    ['get applications.argoproj.io', people],
    ['sync applications.argoproj.io', ['syncer']],
    ['get appprojects.argoproj.io', ['auditor']],
    ['update applications.argoproj.io', []],
  ])('allows %s to %j', (request, expected) => expectAllowed(people, request, namespace, expected));
});

describe('the CRDs', () => {
  it('are all in their own kustomization', async () => {
    const crds = await kustomize(join(repositoryRoot, 'k8s/crds'));
    expect(crds.map(({ metadata }) => metadata.name)).toEqual([
      'applications.argoproj.io',
      'applicationsets.argoproj.io',
      'appprojects.argoproj.io',
    ]);
  });

  it('keep unknown fields, take status on the object itself, and show it in kubectl', async () => {
    const application = await cluster.api.create({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { namespace, name: 'shop' },
      spec: { future: { field: 1 } },
      status: { sync: { status: 'OutOfSync' }, health: { status: 'Missing' } },
    });
    expect(application.spec).toEqual({ future: { field: 1 } });
    const table = await cluster.kubectl(['get', 'app', '--namespace', namespace]);
    expect(table).toMatch(/^NAME +SYNC STATUS +HEALTH STATUS\nshop +OutOfSync +Missing\n$/);
  });
});
