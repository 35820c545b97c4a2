// The release itself runs here, built from its commit.
import { describe, it } from '@jest/globals';
import { temporaryFolder } from '../../dev/processes.js';
import { startSynclog } from '../../dev/synclog.js';
import { getJson } from '../support/record.js';
import { Stage } from '../support/stage.js';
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
});
