// The release itself runs here, built from its commit.
import { describe, expect, it } from '@jest/globals';
import { temporaryFolder } from '../../dev/processes.js';
import { startSynclog } from '../../dev/synclog.js';
import { RULES_VERSION } from '../../src/domain/operation/rules.js';
import { configMap } from '../support/manifests.js';
import { getJson } from '../support/record.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { buildRelease } from './build.js';
import { RELEASES } from './releases.js';
import { atRest, Story, STORY_FLAGS } from './story.js';
import { expectQuietUpgrade } from './upgrade.js';

describe.each(RELEASES)('an upgrade from %s', (release) => {
  it.concurrent(
    'opens its data directory quietly, and ends its waiting sync',
    async () => {
      const stage = new Stage();
      const [bin] = await Promise.all([buildRelease(release), stage.prepare({ embedded: true })]);
      const story = new Story(stage.api, stage.namespace);
      await story.configure();
      const args = ['--data-dir', temporaryFolder('data'), ...STORY_FLAGS];
      const old = await startSynclog({
        bin,
        kubeconfig: stage.kubeconfig,
        args: ['--namespace', stage.namespace, ...args],
      });
      await story.play(old, stage.git);
      await atRest(old);
      const { position } = await getJson(old, '/api/v1/checkpoint');
      await old.stop();

      const { cluster, user } = stage;
      await expectQuietUpgrade({ cluster, story, user, position, start: () => stage.launch({ args }) });

      await stage.finish();
    },
    300_000,
  );

  it.concurrent(
    'runs beside it on one database, and takes up the new rules once it has gone',
    async () => {
      const stage = new Stage();
      const [bin] = await Promise.all([buildRelease(release), stage.prepare()]);
      const args = ['--namespace', stage.namespace, '--database-url', stage.databaseUrl!];
      const old = await startSynclog({ bin, kubeconfig: stage.kubeconfig, args });
      await stage.launch();
      const rulesOf = async (app: TestApplication) =>
        (await app.events('OperationStarted')).map(({ data }) => data.rules);

      const apps = await Promise.all(
        [1, 2, 3, 4].map(() => stage.application({ manifests: [configMap('a'), configMap('b')] })),
      );
      for (const app of apps) {
        await app.synced();
        await app.push([configMap('a')]);
      }
      for (const app of apps) {
        await app.synced();
        expect(await rulesOf(app)).toEqual([1, 1]);
      }
      expect((await old.http('POST', '/api/v1/verify', {})).body).toMatchObject({ ok: true });
      expect(old.output()).not.toContain('newer synclog');
      expect(await stage.synclog.cli(['keys', 'rotate', '--reason', 'Too early'])).toMatchObject({
        stderr: expect.stringContaining('an older synclog is running'),
      });

      await old.stop();
      await eventually(async () => {
        await apps[0].sync();
        expect((await rulesOf(apps[0])).at(-1)).toBe(RULES_VERSION);
      });
      await stage.finish();
    },
    300_000,
  );
});
