import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { archiverUrl } from '../../dev/postgres.js';
import { temporaryFolder } from '../../dev/processes.js';
import { type S3Server, startS3 } from '../../dev/s3.js';
import { runSynclog } from '../../dev/synclog.js';
import { configMap } from '../support/manifests.js';
import { ordinaryOwner, separateOwner } from '../support/roles.js';
import { Stage, type TestApplication, useStage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const settings = (value: string) => configMap('settings', { value });

describe('archiving PostgreSQL to S3, where the servers own no table', () => {
  const stage = new Stage();
  const cli = (...args: string[]) => stage.synclog.cli(args);
  const folder = temporaryFolder('archive');
  let s3: S3Server;
  let archiver: string;
  let app: TestApplication;
  let first: { id: string };

  const direct = (args: string[], env = {}) =>
    runSynclog([...args, '--kubeconfig', stage.kubeconfig, '--namespace', stage.namespace], {
      env: { SYNCLOG_DATABASE_URL: stage.databaseUrl, ...s3.env, ...env },
    });
  const archive = (env = {}) =>
    direct(['archive', '--before', 'now', '--to', `s3://${s3.bucket}/a team's (log)`, '-o', 'json'], {
      SYNCLOG_ARCHIVE_DATABASE_URL: archiver,
      ...env,
    });

  beforeAll(async () => {
    [s3] = await Promise.all([startS3(), stage.prepare()]);
    archiver = await archiverUrl(stage.databaseUrl!);
    const superuser = stage.databaseUrl!;
    stage.databaseUrl = await ordinaryOwner(superuser);
    await runSynclog(['migrate', '--database-url', await separateOwner(superuser)]);
    await stage.launch({ env: s3.env });
    app = await stage.application({ manifests: [settings('leaked'), configMap('spare')] });
    first = await app.operation(1);
    for (const [index, value] of ['second', 'third'].entries()) {
      await app.push([settings(value), configMap('spare')]);
      await app.operation(index + 2);
    }
    await app.synced();
  }, 180_000);
  afterAll(() => stage.finish().finally(() => s3.stop()), 180_000);

  it('refuses wrong credentials, for the database and for the bucket', async () => {
    const refusals = await Promise.all([
      archive({ SYNCLOG_ARCHIVE_DATABASE_URL: '' }),
      archive({ SYNCLOG_ARCHIVE_DATABASE_URL: stage.databaseUrl }),
      archive({ AWS_SECRET_ACCESS_KEY: 'not-the-secret' }),
    ]);
    expect(refusals).toMatchObject([
      { code: 2, stderr: expect.stringContaining('CREATE ROLE synclog_archiver') },
      { code: 2, stderr: expect.stringContaining('must sign in as synclog_archiver') },
      { code: 2, stderr: expect.stringMatching(/Cannot write segment .*HTTP 403, SignatureDoesNotMatch/) },
    ]);
  }, 180_000);

  it('gives the same answers afterwards, and the old checkpoint verifies', async () => {
    const checkpoint = join(folder, 'checkpoint.json');
    await cli('checkpoint', '--out', checkpoint);
    const { position } = (await app.events('OperationSucceeded'))[0];
    const paths = [
      `/api/v1/operations/${first.id}/explain`,
      `/api/v1/operations/${first.id}/replay`,
      '/api/v1/operations',
    ];
    const answers = () =>
      Promise.all([
        ...paths.map(async (path) => (await stage.synclog.http('GET', path)).body),
        stage.synclog.json(['state', app.name, '--at', String(position)]),
        app.events(),
      ]);
    const before = await answers();
    expect(before[1]).toMatchObject({ verdict: 'match' });

    const { code, stdout, stderr } = await archive();
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(JSON.parse(stdout).events).toBeGreaterThan(30);
    expect(JSON.parse(stdout).blobs).toBeGreaterThan(3);
    expect(await direct(['rebuild', '--full'])).toMatchObject({ code: 0 });
    expect(await answers()).toEqual(before);
    expect(await cli('verify', '--checkpoint', checkpoint)).toMatchObject({ code: 0 });
    const bundle = join(folder, 'bundle.jsonl');
    await cli('export', '--operation', first.id, '--out', bundle);
    expect(await cli('replay', '--bundle', bundle)).toMatchObject({ code: 0 });
  }, 180_000);

  it('restarts, syncs and prunes while S3 is down, and names the segment that a question needs', async () => {
    await s3.stop();
    await stage.synclog.restart();
    await app.push([settings('fourth')]);
    await app.gone(configMap('spare'));
    await app.synced();
    expect(await app.operations()).toHaveLength(4);
    const named = /segment \S+\.segment of the archive cannot be read from s3:\/\/archive\/.*ECONNREFUSED/;
    expect(await cli('explain', first.id)).toMatchObject({ code: 2, stderr: expect.stringMatching(named) });
    expect(await cli('verify')).toMatchObject({ code: 1, stdout: expect.stringMatching(named) });
    await s3.start();
  }, 180_000);

  it('rolls back to an archived sync, and redacts an archived manifest', async () => {
    const [{ data }] = (await app.events('ApplyStarted')).filter((event) => event.data.resource.name === 'settings');
    await app.patch({ spec: { syncPolicy: { automated: null } } });
    const second = await app.operation(2);
    await eventually(async () => expect(await cli('app', 'rollback', app.name, second.id)).toMatchObject({ code: 0 }));
    expect((await app.find(settings(''))).data).toEqual({ value: 'second' });

    expect(await cli('redact', data.manifest, '--reason', 'a password')).toMatchObject({ code: 0 });
    expect((await stage.synclog.http('GET', `/api/v1/blobs/${data.manifest}`)).status).toBe(410);
  }, 180_000);
});

describe('archiving the embedded database on a schedule', () => {
  const folder = temporaryFolder('archive');
  const stage = useStage({
    embedded: true,
    args: ['--archive-to', folder, '--archive-after', '1s', '--archive-every', '1s'],
  });

  it('archives while it syncs, and goes on after a kill', async () => {
    const app = await stage.application({ manifests: [settings('first')] });
    await app.synced();
    await stage.recorded('ArchiveStarted');
    await stage.synclog.kill();
    await stage.synclog.start();
    await app.push([settings('second')]);
    await app.synced();

    await stage.recorded('SegmentFreed', ({ data }) => data.events > 0);
    const { data } = await stage.recorded('SegmentFreed', (event) => event.data.blobs > 0);
    expect(readdirSync(folder)).toContain(data.segment);
    expect(await app.story('OperationSucceeded')).toHaveLength(2);
  }, 240_000);
});
