import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { type ControlPlane, startControlPlane } from '../../dev/control-plane.js';
import { configMap } from '../support/manifests.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stage = new Stage();
let cluster: ControlPlane;
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `map-${index}`);

beforeAll(async () => {
  cluster = await startControlPlane({ controllers: false });
  await stage.prepare({ cluster });
  const namespace = await cluster.api.createNamespace('another-team');
  const data = { value: 'x'.repeat(32 * 1024) };
  await Promise.all(numbered(200).map((name) => cluster.api.create(configMap(name, data, { namespace }))));
  await stage.launch({ args: ['--poll-interval', '0'] });
});
afterAll(() => stage.finish().finally(() => cluster.stop()));

const healed = (app: TestApplication, name: string) =>
  eventually(async () => expect((await app.find(configMap(name)))?.data).toEqual({ key: 'value' }));

async function reads(): Promise<string[]> {
  const entries = await cluster.auditEntries(stage.user);
  return entries.filter(({ verb }) => verb === 'list' || verb === 'get').map(({ requestURI }) => requestURI);
}

it('sees edits, deletions and a removed mark, while it runs and from before its start', async () => {
  const few = await stage.application({ manifests: ['edited', 'deleted', 'unmarked'].map((name) => configMap(name)) });
  const many = await stage.application({ manifests: numbered(60).map((name) => configMap(name)) });
  await Promise.all([few.synced(), many.synced()]);
  const disturb = async (app: TestApplication, [edited, deleted, unmarked]: string[]) => {
    const data = { key: 'edited' };
    await stage.api.patch(app.at(configMap(edited)), { data });
    await stage.api.delete(app.at(configMap(deleted)));
    await stage.api.patch(app.at(configMap(unmarked)), { metadata: { annotations: null, labels: null }, data });
    return () => Promise.all([edited, deleted, unmarked].map((name) => healed(app, name)));
  };

  const whileRunning = await disturb(many, ['map-1', 'map-2', 'map-3']);
  await whileRunning();
  await many.synced();

  await stage.synclog.stop();
  const whileAway = [await disturb(few, ['edited', 'deleted', 'unmarked']), await disturb(many, numbered(7).slice(4))];
  const before = (await reads()).length;
  await stage.synclog.start();
  for (const allHealed of whileAway) await allHealed();

  const sinceStart = (await reads()).slice(before);
  expect(sinceStart.filter((uri) => uri.startsWith('/api/v1/configmaps'))).toEqual(['/api/v1/configmaps?limit=100']);
  expect(sinceStart).toContain(`/api/v1/namespaces/${many.destination}/configmaps?limit=100`);
  expect(await many.story('DriftDetected')).not.toContain('DriftDetected ConfigMap/map-30');
}, 180_000);
