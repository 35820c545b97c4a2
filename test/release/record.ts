// Lets a release write its fixtures: npx tsx test/release/record.ts COMMIT
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { startControlPlane } from '../../dev/control-plane.js';
import { installCrds } from '../../dev/crds.js';
import { startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { createDatabase } from '../../dev/postgres.js';
import { runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { ServerSet, standingServers } from '../../dev/server-set.js';
import { startSynclog } from '../../dev/synclog.js';
import { toolPath } from '../../dev/tools.js';
import { eventually } from '../../dev/wait.js';
import { Topics } from '../faults/topics.js';
import { buildRelease } from './build.js';
import { saveEtcd } from './etcd.js';
import { fixture, RECORDED_GIT_PORT, RECORDED_NAMESPACE } from './releases.js';
import { shapeOf } from './schemas.js';
import { atRest, Story, STORY_FLAGS } from './story.js';
import { saveTopics } from './topics.js';

const [release] = process.argv.slice(2);
if (!release) throw new Error('Usage: npx tsx test/release/record.ts COMMIT');
const path = (name: string): string => fixture(release, name);
if (existsSync(path('keys.json'))) throw new Error(`${release} has its fixtures, and they are never written again.`);
const pack = (name: string, value: Json): void => writeFileSync(path(name), gzipSync(JSON.stringify(value)));
mkdirSync(path('repositories'), { recursive: true });

const bin = process.env.SYNCLOG_BIN ?? (await buildRelease(release));
const servers = new ServerSet();
const [cluster, git, postgres, { brokers }] = await Promise.all([
  startControlPlane(),
  startGitServer({ port: RECORDED_GIT_PORT }),
  standingServers()?.postgres ?? servers.address('postgres'),
  standingServers()?.kafka ?? servers.address('kafka'),
]);
const databaseUrl = await createDatabase(postgres.url);
const topics = new Topics(brokers);
const keysFile = join(temporaryFolder('keys'), 'keys.json');
const story = new Story(cluster.api, RECORDED_NAMESPACE);
await installCrds(cluster.api);
await cluster.api.createNamespace(RECORDED_NAMESPACE);
await story.configure();

const store = ['--namespace', RECORDED_NAMESPACE, '--database-url', databaseUrl, '--keys-file', keysFile];
const kafka = ['--kafka-brokers', brokers.join(','), '--kafka-topic-prefix', topics.prefix];
const args = [...store, ...kafka, ...STORY_FLAGS];
const synclog = await startSynclog({ bin, kubeconfig: cluster.synclogKubeconfig, args });
await story.play(synclog, git);
await atRest(synclog);

for (const [command, name] of Object.entries({
  export: 'bundle.jsonl',
  checkpoint: 'checkpoint.json',
  'public-key': 'public-key.pem',
})) {
  const { code, stderr } = await synclog.cli([command, '--out', path(name)]);
  if (code !== 0) throw new Error(stderr);
}
const { position } = (await synclog.http('GET', '/api/v1/checkpoint')).body;
await eventually(async () => (await topics.read('events')).length >= position);
await synclog.stop();

await runOrThrow(toolPath('pg_dump'), ['-Fc', '--no-owner', '--no-acl', '-f', path('database.dump'), databaseUrl]);
pack('topics.json.gz', await saveTopics(topics));
const isOurs = /^\/registry\/(namespaces\/kube-system$|(?!events\/).*(\/argocd|\.argocd-|argoproj\.io))/;
pack('etcd.json.gz', await saveEtcd(cluster.etcdUrl, (key) => isOurs.test(key)));
for (const [name, repository] of story.repositories)
  repository.git('bundle', 'create', path(`repositories/${name}.bundle`), 'main');

const { eventSchemas, schemaVersion = () => 1 } = await import(join(dirname(bin), 'domain/events/index.js'));
const lines = Object.keys(eventSchemas).map((type) => {
  return `${JSON.stringify({ type, schema: schemaVersion(type), shape: shapeOf(eventSchemas[type]) })}\n`;
});
writeFileSync(path('event-schemas.jsonl'), lines.join(''));
copyFileSync(keysFile, path('keys.json'));

await Promise.all([cluster.stop(), git.stop(), servers.stop()]);
console.log(`Wrote ${position} events to ${path('')}`);
