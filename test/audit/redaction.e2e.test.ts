import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { query } from '../faults/record.js';
import { configMap, deployment } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();
const [image, note] = [uniqueName('example.com/secret-project'), uniqueName('secret-note')];
const web = (name: string) => deployment('web', { image: name });
const [kept, leftover] = [configMap('kept'), configMap('leftover')];
const metadata = (text: string) => ({ managedNamespaceMetadata: { annotations: { note: text } } });
let app: TestApplication;
let leak: Json, plan: string, index: string, position: number;

const redact = (digest: string) => stage.synclog.http('POST', '/api/v1/redactions', { digest, reason: 'A leak' });
const output = async (...args: string[]) => {
  const { stdout, stderr } = await stage.synclog.cli(args);
  return stdout + stderr;
};

/** The tables that hold the text. */
async function holders(text: string): Promise<string[]> {
  const tables = await query(stage.databaseUrl!, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
  const found: string[] = [];
  for (const { tablename } of tables) {
    const content = tablename === 'blobs' ? "encode(bytes, 'escape')" : 't::text';
    const rows = await query(stage.databaseUrl!, `SELECT 1 FROM ${tablename} t WHERE ${content} LIKE '%${text}%'`);
    if (rows.length > 0) found.push(tablename);
  }
  return found.sort();
}

beforeAll(async () => {
  app = await stage.application({
    manifests: [web(image), kept, leftover],
    automated: null,
    syncPolicy: metadata(note),
  });
  leak = await app.sync();
  await app.synced();
  [
    {
      data: { plan },
    },
  ] = await app.events('PlanCreated');
  [index, position] = [leak.manifests, (await app.events()).at(-1).position];
});

it('refuses the index and the plan that the application stands on', async () => {
  for (const digest of [plan, index]) expect((await redact(digest)).body.message).toContain('still current');
});

it('erases an index with the plan and the results that repeat it, from every table', async () => {
  await app.patch({ spec: { syncPolicy: metadata('public') } });
  await app.push([web('example.com/web:2'), kept]);
  await app.reaches({ sync: { revision: app.revision } });
  await app.sync({ prune: false });
  expect(await holders(image)).toEqual(['blobs', 'operations']);

  const [{ data: ended }] = await app.events('OperationSucceeded');
  expect(await stage.synclog.json(['redact', index, '--reason', 'A leak'])).toMatchObject({
    derived: [plan, ended.results],
  });
  const applied = (await app.events('ApplyStarted')).find(({ data }) => data.resource.name === 'web');
  for (const digest of [applied.data.manifest, leak.sources]) expect((await redact(digest)).status).toBe(200);

  await eventually(async () => expect([await holders(image), await holders(note)]).toEqual([[], []]));
  const { data } = await stage.recorded('BlobRedacted', (event) => event.data.digest === plan);
  expect((await redact(data.redactedCopy)).body.message).toContain('cannot be read without it');
});

it('says what is redacted in an explanation, a replay, a past state and a bundle', async () => {
  const bundle = join(stage.synclog.home, 'bundle.jsonl');
  const [explained, replayed, past] = await Promise.all([
    output('explain', leak.id),
    output('replay', leak.id),
    output('state', app.qualifiedName, '--at', String(position)),
    output('export', app.qualifiedName, '--out', bundle),
  ]);
  expect(explained).toContain(`the image names and namespace metadata of its plan (${plan})`);
  expect(replayed).toMatch(/The replay cannot go on.*has been redacted/);
  expect(past).toMatch(new RegExp(`Redacted, and so not shown: .*${plan}`));
  expect(await output('verify', '--bundle', bundle)).toContain(`Blob ${index} was redacted before the export`);
  for (const text of [explained, replayed, past, readFileSync(bundle, 'utf8')])
    expect([text.includes(image), text.includes(note)]).toEqual([false, false]);
});

it('keeps the inventory through a restart and a full rebuild, and prunes only what the source dropped', async () => {
  const { uid } = (await app.find(kept)).metadata;
  await stage.synclog.restart();
  const store = ['--kubeconfig', stage.kubeconfig, '--namespace', stage.namespace];
  expect(await stage.synclog.cli(['rebuild', '--full', ...store, '--database-url', stage.databaseUrl!])).toMatchObject({
    code: 0,
  });
  expect((await app.operations())[0]).toMatchObject({ images: [], changed: leak.changed });

  expect(await app.sync({ prune: true })).toMatchObject({ phase: 'Succeeded' });

  await app.synced();
  expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/leftover']);
  expect((await app.find(kept)).metadata.uid).toBe(uid);
});

it('syncs a revision again whose index and plan were redacted', async () => {
  const back = await stage.application({ manifests: [web('example.com/web:1'), kept] });
  await back.synced();
  await back.push([web('example.com/web:2'), kept]);
  await back.synced();
  const { manifests } = await stage.ended((await back.operation(1)).id);
  expect((await redact(manifests)).body.derived).toHaveLength(2);

  await back.push([web('example.com/web:1'), kept]);

  await back.synced();
  expect(await stage.ended((await back.operation(3)).id)).toMatchObject({ phase: 'Succeeded', manifests });
  expect(await back.story('PruneStarted')).toEqual([]);
});
