import { expect, it } from '@jest/globals';
import { HealthAssessor } from '../../src/infra/cluster/health/health.js';
import { parseSettings } from '../../src/domain/policy/settings.js';
import { sharedCluster } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

it('judges what a real API server and its controllers write, from creation until it settles', async () => {
  const cluster = await sharedCluster();
  const name = uniqueName('health');
  const group = `${name}.example.com`;
  const metadata = { name, namespace: name };
  const selector = { matchLabels: { app: name } };
  const pod = { metadata: { labels: selector.matchLabels }, spec: { containers: [{ name: 'app', image: 'app' }] } };
  const job = { suspend: true, template: { spec: { ...pod.spec, restartPolicy: 'Never' } } };
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const items = [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: 0, selector, template: pod } },
    { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: job },
    { apiVersion: 'batch/v1', kind: 'CronJob', metadata, spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: job } } },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata },
    {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `widgets.${group}` },
      spec: { group, scope: 'Cluster', names: { kind: 'Widget', plural: 'widgets' }, versions },
    },
  ];
  const assessor = new HealthAssessor({});
  const statusesAfter = async (...verb: string[]) => {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    const objects: any[] = JSON.parse(await cluster.kubectl([...verb, '-o', 'json', '-f', '-'], list)).items;
    return Promise.all(objects.map(async (object) => (await assessor.assess(object, parseSettings({})))?.status));
  };

  await cluster.kubectl(['create', 'namespace', name]);
  expect(await statusesAfter('apply', '--server-side')).toEqual([
    'Progressing',
    'Progressing',
    'Healthy',
    undefined,
    'Progressing',
  ]);
  await eventually(async () => {
    expect(await statusesAfter('get')).toEqual(['Healthy', 'Suspended', 'Healthy', undefined, 'Healthy']);
  });
  await cluster.kubectl(['delete', 'crd', `widgets.${group}`, '--wait=false']);
});
