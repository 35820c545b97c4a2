import { describe, expect, it } from '@jest/globals';
import { Kafka, logLevel } from 'kafkajs';
import pg from 'pg';
import { gitEnvironment } from '../../dev/git-repository.js';
import { startGitServer } from '../../dev/git-server.js';
import { KubeApi } from '../../dev/kube-api.js';
import { startKubelet } from '../../dev/kubelet.js';
import { run, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { freshDatabase, sharedCluster, sharedKafka } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

describe('the shared cluster', () => {
  it("tells synclog's requests from the test's in its audit log", async () => {
    const cluster = await sharedCluster();
    const namespace = await cluster.api.createNamespace(uniqueName('audit'));
    const asSynclog = new KubeApi({ ...cluster, token: cluster.tokens.synclog });
    await asSynclog.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'settings' } });
    await cluster.kubectl(['delete', 'configmap', 'settings', '--wait=false', '--namespace', namespace]);

    await eventually(async () => {
      const entries = await cluster.auditEntries(`${namespace}/configmaps/settings`);
      expect(entries.map((entry) => `${entry.user.username} ${entry.verb}`)).toEqual(['synclog patch', 'admin delete']);
    });
  });

  it('finishes Jobs and rolls out Deployments once a kubelet reports on their pods', async () => {
    const { api } = await sharedCluster();
    const namespace = await api.createNamespace(uniqueName('kubelet'));
    const labels = { app: 'web' };
    const containers = [{ name: 'main', image: 'example.com/main' }];
    const kubelet = startKubelet(api, {
      namespace,
      rule: (pod) => (pod.metadata.labels.app === 'web' ? 'ready' : { exitCode: 3 }),
    });
    const deployment = await api.create({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { namespace, name: 'web' },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    });
    const job = await api.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace, name: 'migrate' },
      spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers } } },
    });

    await eventually(async () => {
      expect((await api.get(deployment)).status.availableReplicas).toBe(1);
      expect((await api.get(job)).status.conditions).toContainEqual(expect.objectContaining({ type: 'Failed' }));
    }).finally(() => kubelet.stop());
  });
});

it('gives each caller a database of its own', async () => {
  for (const connectionString of [await freshDatabase(), await freshDatabase()]) {
    const client = new pg.Client({ connectionString });
    await client.connect();
    const result = await client.query('CREATE TABLE mine ()').finally(() => client.end());
    expect(result.command).toBe('CREATE');
  }
});

it('gives Kafka brokers that answer', async () => {
  const admin = new Kafka({ ...(await sharedKafka()), logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  const { brokers } = await admin.describeCluster().finally(() => admin.disconnect());
  expect(brokers).not.toHaveLength(0);
});

it('serves Git over TLS to those with the password, and again after a stop', async () => {
  const server = await startGitServer({ tls: true, auth: { username: 'dana', password: 'open-sesame' } });
  const repository = server.createRepository();
  repository.commit({ 'a.yaml': 'a: 1' });
  const env = { ...gitEnvironment(), GIT_SSL_CAINFO: server.caFile, GIT_TERMINAL_PROMPT: '0' };
  const clone = async (url: string) =>
    (await run(toolPath('git'), ['clone', url, temporaryFolder('clone')], { env })).code;
  const urlWithPassword = repository.url.replace('://', '://dana:open-sesame@');

  expect(await clone(repository.url)).toBe(128);
  await server.stop();
  expect(await clone(urlWithPassword)).toBe(128);
  await server.start();
  expect(await clone(urlWithPassword)).toBe(0);
  expect(server.requests).toMatchObject({ advertisements: 1, packs: 1 });
  await server.stop();
});
