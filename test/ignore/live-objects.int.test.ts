import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { DifferenceIgnorer } from '../../src/infra/cluster/ignore/ignore-differences.js';
import { differingPaths } from '../../src/lib/json.js';
import { ignoreRulesFor, parseSettings } from '../../src/domain/policy/settings.js';
import { refOf } from '../../src/domain/resource.js';
import { sharedCluster, type Cluster } from '../support/servers.js';
import { uniqueName } from '../support/wait.js';

const ignorer = new DifferenceIgnorer();
const namespace = uniqueName('ignore');
let cluster: Cluster;

beforeAll(async () => {
  cluster = await sharedCluster();
  await cluster.kubectl(['create', 'namespace', namespace]);
});
afterAll(() => ignorer.close());

async function apply(manifest: object, manager: string, ...flags: string[]) {
  const args = ['apply', '--server-side', '--force-conflicts', `--field-manager=${manager}`, '--show-managed-fields'];
  return JSON.parse(await cluster.kubectl([...args, ...flags, '-o', 'json', '-f', '-'], JSON.stringify(manifest)));
}

const deployment = (replicas: number, ...containers: object[]): any => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', namespace },
  spec: {
    replicas,
    selector: { matchLabels: { app: 'web' } },
    template: { metadata: { labels: { app: 'web' } }, spec: { containers } },
  },
});

it("hides another manager's changes, and keeps them through a sync that changes something else", async () => {
  const app = { name: 'app', image: 'app:1', ports: [{ containerPort: 80, name: 'http' }] };
  await apply(deployment(0, app), 'git');
  const edited = { ...app, image: 'app:2', ports: [{ containerPort: 80, name: 'web' }] };
  const live = await apply(deployment(1, { name: 'sidecar', image: 'proxy:1' }, edited), 'bot');
  const rules = ignoreRulesFor(
    parseSettings({}),
    [{ group: 'apps', kind: '*', managedFieldsManagers: ['bot'] }],
    refOf(live),
  )!;
  const drift = async (manifest: object) => {
    const [a, b] = await ignorer.withoutIgnored(rules, live, await apply(manifest, 'git', '--dry-run=server'));
    return differingPaths(a.spec, b.spec);
  };

  const changed = deployment(0, { ...app, workingDir: '/srv' });
  expect(await drift(deployment(0, app))).toEqual([]);
  expect(await drift(changed)).toEqual([expect.stringMatching(/workingDir$/)]);

  const synced = await apply(await ignorer.withLiveValues(rules, changed, live), 'git');
  expect(differingPaths(live.spec, synced.spec)).toEqual([expect.stringMatching(/workingDir$/)]);
});

it('ignores the rules of a ClusterRole only if it is aggregated', async () => {
  const settings = parseSettings({ 'resource.compareoptions': 'ignoreAggregatedRoles: true' });
  const hasRulesLeft = async (name: string) => {
    const role = JSON.parse(await cluster.kubectl(['get', 'clusterrole', name, '-o', 'json']));
    const [compared] = await ignorer.withoutIgnored(ignoreRulesFor(settings, [], refOf(role))!, role, role);
    return 'rules' in compared;
  };
  expect([await hasRulesLeft('view'), await hasRulesLeft('cluster-admin')]).toEqual([false, true]);
});
