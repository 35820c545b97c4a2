// What each release wrote when it was made, opened by this version.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { startControlPlane } from '../../dev/control-plane.js';
import { type GitServer, startGitServer } from '../../dev/git-server.js';
import { runOrThrow } from '../../dev/processes.js';
import { runSynclog, startSynclog } from '../../dev/synclog.js';
import { toolPath } from '../../dev/tools.js';
import { Topics } from '../faults/topics.js';
import { checkRecord } from '../support/record.js';
import { freshDatabase, sharedKafka } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { restoreEtcd } from './etcd.js';
import { fixture, readPacked, RECORDED_GIT_PORT, RECORDED_NAMESPACE, RELEASES } from './releases.js';
import { Story, STORY_FLAGS } from './story.js';
import { restoreTopics } from './topics.js';
import { expectQuietUpgrade } from './upgrade.js';

describe.each(RELEASES)('what %s stored', (release) => {
  const path = (name: string) => fixture(release, name);
  const [keys, publicKey] = [`--keys-file=${path('keys.json')}`, `--public-key=${path('public-key.pem')}`];

  async function restoreDatabase(): Promise<string> {
    const url = await freshDatabase();
    await runOrThrow(toolPath('pg_restore'), ['--no-owner', '--exit-on-error', '-d', url, path('database.dump')]);
    return url;
  }

  async function restoreRepositories(): Promise<GitServer> {
    const git = await eventually(() => startGitServer({ port: RECORDED_GIT_PORT }));
    for (const file of readdirSync(path('repositories')))
      git.createRepository(file.replace('.bundle', '')).git('pull', path(`repositories/${file}`), 'main');
    return git;
  }

  const query = (url: string, sql: string) => runOrThrow(toolPath('psql'), ['-XAt', '-c', sql, url]);

  it('its database opens quietly, verifies and replays, and its waiting sync ends', async () => {
    const restore = (etcdUrl: string) => restoreEtcd(etcdUrl, readPacked(release, 'etcd.json.gz'));
    const [cluster, url, git] = await Promise.all([
      startControlPlane({ controllers: false, restore }),
      restoreDatabase(),
      restoreRepositories(),
    ]);
    try {
      const args = ['--namespace', RECORDED_NAMESPACE, '--database-url', url, keys, ...STORY_FLAGS];
      const synclog = await expectQuietUpgrade({
        cluster,
        story: new Story(cluster.api, RECORDED_NAMESPACE),
        user: 'synclog',
        position: Number(await query(url, 'SELECT position FROM log_head')),
        start: () => startSynclog({ kubeconfig: cluster.synclogKubeconfig, args }),
      });

      await checkRecord(synclog, [cluster], 'synclog');
      expect(await synclog.cli(['verify', '--checkpoint', path('checkpoint.json'), publicKey])).toMatchObject({
        code: 0,
      });
      await synclog.stop();
    } finally {
      await Promise.all([cluster.stop(), git.stop()]);
    }
  }, 240_000);

  it.each(['verify', 'replay'])('its bundle passes %s', async (command) => {
    expect(await runSynclog([command, '--bundle', path('bundle.jsonl'), publicKey])).toMatchObject({ code: 0 });
  });

  it('its topics give back the log', async () => {
    const [{ brokers }, url, dumped] = await Promise.all([sharedKafka(), freshDatabase(), restoreDatabase()]);
    const topics = new Topics(brokers);
    await restoreTopics(topics, readPacked(release, 'topics.json.gz'));

    const kafka = ['--kafka-brokers', brokers.join(','), '--kafka-topic-prefix', topics.prefix];
    const rebuilt = await runSynclog(['rebuild', '--from-kafka', '--database-url', url, keys, ...kafka]);

    expect(rebuilt).toMatchObject({ code: 0 });
    const { position } = JSON.parse(readFileSync(path('checkpoint.json'), 'utf8'));
    for (const sql of [
      `SELECT hash FROM events WHERE position <= ${position} ORDER BY position`,
      'SELECT digest, md5(bytes) FROM blobs ORDER BY digest',
      'SELECT id, phase FROM operations ORDER BY id',
    ]) {
      expect(await query(url, sql)).toBe(await query(dumped, sql));
    }
  });
});
