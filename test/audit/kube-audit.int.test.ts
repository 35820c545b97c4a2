import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { KubeApi } from '../../dev/kube-api.js';
import { joinKubeAudit } from '../../src/services/audit/kube-audit.js';
import type { Envelope } from '../../src/domain/events/envelope.js';
import { event, Resources } from '../log/fixtures.js';
import { sharedCluster } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

const resources = new Resources();
const folder = resources.folder();
afterAll(() => resources.close());

it("lists the writes in a real server's audit log that were not announced as they were sent", async () => {
  const cluster = await sharedCluster();
  const api = new KubeApi({ ...cluster, token: cluster.tokens.synclog });
  resources.add(() => api.close());
  const namespace = uniqueName('audit');
  const id = (name: string) => `${namespace}-${name}`;
  const intent = (type: string, name: string, resource: object) =>
    event(type, { auditId: id(name), resource: { group: '', kind: 'ConfigMap', namespace, ...resource } }) as Envelope;
  const create = (auditId: string, path: string, name: string) =>
    api.request('POST', `/api/v1/${path}`, { metadata: { name } }, { 'Audit-ID': id(auditId) });
  const remove = (auditId: string, name: string) =>
    api.request('DELETE', `/api/v1/${maps}/${name}`, undefined, { 'Audit-ID': id(auditId) });
  const maps = `namespaces/${namespace}/configmaps`;

  await create('ns', 'namespaces', namespace);
  await create('dry', `${maps}?dryRun=All`, 'a');
  await create('keys', `namespaces/${namespace}/secrets`, 'synclog-keys');
  await create('a', maps, 'a');
  await create('a', maps, 'a');
  await create('b', maps, 'not-b');
  await create('sneaked', maps, 'c');
  await remove('apply-c', 'c');
  await remove('prune', 'a');
  await cluster.api.request('POST', `/api/v1/${maps}`, { metadata: { name: 'x' } }, { 'Audit-ID': id('by-hand') });
  const events = [
    event('LogCreated', { namespace }) as Envelope,
    intent('NamespaceApplyStarted', 'ns', { kind: 'Namespace', namespace: '', name: namespace }),
    intent('ApplyStarted', 'a', { name: 'a' }),
    intent('ApplyStarted', 'b', { name: 'b' }),
    intent('ApplyStarted', 'apply-c', { name: 'c' }),
    intent('PruneStarted', 'prune', { name: 'a' }),
  ];

  const file = join(folder, 'audit.log');
  await eventually(async () => {
    const entries = await cluster.auditEntries(`"auditID":"${namespace}-`);
    expect(entries).toHaveLength(10);
    writeFileSync(file, `${entries.map((entry) => JSON.stringify(entry)).join('\n')}\n{"kind":"Ev`);
  });
  const report = await joinKubeAudit(file, events);
  expect(report).toMatchObject({ ok: false, users: ['synclog'], announced: 3, exempt: 2 });
  expect(report.unannounced.map(({ verb, name, reason }) => `${verb} ${name}: ${reason}`).sort()).toEqual([
    'create a: Repeated',
    'create c: NoIntent',
    'create not-b: OtherIntent',
    'delete c: OtherIntent',
  ]);
  expect(await joinKubeAudit(file, [])).toMatchObject({ ok: false, users: [] });
  expect((await joinKubeAudit(file, [], { users: ['synclog'] })).unannounced).toHaveLength(8);
});

it('names the line that is no audit entry', async () => {
  const file = join(folder, 'other.log');
  writeFileSync(file, 'not an audit log\n');
  await expect(joinKubeAudit(file, [])).rejects.toThrow(`${file}, line 1`);
});
