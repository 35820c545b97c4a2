import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { ANNOTATIONS } from '../../src/domain/annotations.js';
import { uniqueName } from '../support/wait.js';
import { Bench, changed, CLIENT_SIDE, containerOf, SERVER_SIDE, widgetCrd } from './support.js';

const SEED = Number(process.env.SYNCLOG_TEST_SEED ?? 20_260);
const ROUNDS = 5;
const OBJECTS_PER_KIND = 2;

const bench = new Bench();
const group = `${uniqueName('parity')}.example.com`;

// The generators stay clear of the differences that docs/applying.md lists: no map or merged list is ever dropped
// whole, no key of a list item is edited by hand, and Secrets use `data`.
const word = fc.constantFrom('one', 'two', 'three');
const optional = <T extends Record<string, fc.Arbitrary<unknown>>>(fields: T) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const mapOf = (value: fc.Arbitrary<string>, always: string) =>
  optional({ a: value, b: value, c: value }).map((map) => ({ ...map, always }));
const map = mapOf(word, 'yes');
const listOf = (names: string[], item: (name: string) => fc.Arbitrary<any>) =>
  fc.shuffledSubarray(names, { minLength: 1 }).chain((chosen) => fc.tuple(...chosen.map(item)));
const merged = (...parts: fc.Arbitrary<object>[]) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));

const container = (name: string) =>
  merged(
    fc.record({
      name: fc.constant(name),
      image: word.map((tag) => `example.invalid/web:${tag}`),
      env: listOf(['A', 'B', 'C', 'D'], (variable) => word.map((value) => ({ name: variable, value }))),
    }),
    optional({
      args: fc.array(word, { minLength: 1, maxLength: 3 }),
      resources: fc.constantFrom('1000m', '0.5', 2).map((cpu) => ({ limits: { cpu } })),
      livenessProbe: fc.constantFrom({ httpGet: { port: 80 } }, { tcpSocket: { port: 80 }, periodSeconds: 5 }),
    }),
  );
const volume = (name: string) =>
  fc
    .constantFrom({ emptyDir: {} }, { configMap: { name: 'x' } }, { secret: { secretName: 'x' } })
    .map((source) => ({ name, ...source }));
const pod = merged(
  fc.record({
    containers: fc
      .tuple(container('web'), fc.array(container('side'), { maxLength: 1 }))
      .map(([web, rest]) => [web, ...rest]),
    volumes: listOf(['x', 'y', 'z'], volume),
    nodeSelector: map,
  }),
  optional({
    tolerations: fc.array(
      word.map((key) => ({ key, operator: 'Exists' })),
      { minLength: 1, maxLength: 2 },
    ),
  }),
);
const deploymentSpec = merged(
  pod.map((spec) => ({
    paused: true,
    selector: { matchLabels: { app: 'web' } },
    template: { metadata: { labels: { app: 'web' } }, spec },
  })),
  optional({
    replicas: fc.nat(3),
    strategy: fc.constantFrom({ type: 'RollingUpdate' }, { rollingUpdate: { maxSurge: 2 } }),
  }),
);
const port = (number: string) =>
  optional({ targetPort: fc.constantFrom(8080, 'web') }).map((rest) => ({
    name: `p${number}`,
    port: Number(number),
    ...rest,
  }));
const serviceSpec = merged(
  fc.record({ clusterIP: fc.constant('None'), selector: map, ports: listOf(['80', '81', '82'], port) }),
  optional({ publishNotReadyAddresses: fc.constant(true) }),
);

type Edit = (object: any) => unknown;
const addVariable: Edit = (it) =>
  containerOf(it).env.some(({ name }: any) => name === 'THEIRS') ||
  containerOf(it).env.unshift({ name: 'THEIRS', value: 'x' });
const addPort: Edit = (it) =>
  it.spec.ports.some(({ port }: any) => port === 9) || it.spec.ports.push({ name: 'theirs', port: 9 });
const metadataEdits: Edit[] = [
  () => {},
  (it) => (it.metadata.labels.theirs = 'x'),
  (it) => (it.metadata.labels.a = 'edited'),
  (it) => delete it.metadata.labels.b,
];

const kinds: [string, string, fc.Arbitrary<object>, Edit[]][] = [
  [
    'v1',
    'ConfigMap',
    fc.record({ data: map }),
    [(it) => (it.data.theirs = 'x'), (it) => (it.data.a = 'edited'), (it) => delete it.data.b],
  ],
  [
    'v1',
    'Secret',
    fc.record({ data: mapOf(word.map(btoa), 'eWVz') }),
    [(it) => (it.data.theirs = 'eA=='), (it) => (it.data.a = 'eA==')],
  ],
  [
    'v1',
    'Service',
    fc.record({ spec: serviceSpec }),
    [addPort, (it) => (it.spec.selector.theirs = 'x'), (it) => (it.spec.ports[0].targetPort = 1)],
  ],
  [
    'apps/v1',
    'Deployment',
    fc.record({ spec: deploymentSpec }),
    [
      addVariable,
      (it) => (containerOf(it).image = 'edited'),
      (it) => (containerOf(it).args = ['edited']),
      (it) => (it.spec.replicas = 7),
      (it) => it.spec.template.spec.volumes.reverse(),
    ],
  ],
  [
    `${group}/v1`,
    'Widget',
    fc.record({
      spec: merged(fc.record({ map }), optional({ list: fc.array(word), nested: fc.record({ map }), size: fc.nat(3) })),
    }),
    [(it) => (it.spec.theirs = 1), (it) => (it.spec.list = ['edited']), (it) => (it.spec.map.a = 'edited')],
  ],
];

const round = fc.tuple(
  ...kinds.flatMap(([apiVersion, kind, content, edits]) =>
    Array.from({ length: OBJECTS_PER_KIND }, (_, index) =>
      fc.record({
        manifest: fc
          .tuple(content, map)
          .map(([rest, labels]) => ({ apiVersion, kind, metadata: { name: `object-${index}`, labels }, ...rest })),
        edit: fc.constantFrom(...metadataEdits, ...edits, ...edits),
      }),
    ),
  ),
);

const inNamespace = (manifest: any, namespace: string) =>
  changed(manifest, (it) => (it.metadata.namespace = namespace));

function contentOf({ metadata, status, ...content }: any): any {
  const lastApplied = metadata.annotations?.[ANNOTATIONS.lastApplied];
  return {
    ...content,
    name: metadata.name,
    labels: metadata.labels,
    lastApplied: lastApplied && inNamespace(JSON.parse(lastApplied), ''),
  };
}

async function editByHand(manifest: any, edit: Edit): Promise<void> {
  const { metadata, status, ...content } = changed(await bench.read(manifest), edit);
  const replace = (path: string, value: unknown) => ({ op: 'add', path, value });
  await bench.edit(manifest, [
    replace('/metadata/labels', metadata.labels),
    ...Object.entries(content).map(([key, value]) => replace(`/${key}`, value)),
  ]);
}

describe(`random edits with SYNCLOG_TEST_SEED=${SEED}`, () => {
  it.each([
    ['kubectl apply', CLIENT_SIDE, []],
    [
      'kubectl apply --server-side',
      SERVER_SIDE,
      ['--server-side', '--force-conflicts', '--field-manager=argocd-controller'],
    ],
  ])('end in the same objects as with %s', async (_, mode, flags) => {
    await bench.defineKind(widgetCrd(group));
    const ours = await bench.server.api.createNamespace(uniqueName('ours'));
    const theirs = await bench.server.api.createNamespace(uniqueName('theirs'));
    for (const steps of fc.sample(round, { seed: SEED, numRuns: ROUNDS })) {
      const items = steps.map(({ manifest }) => inNamespace(manifest, theirs));
      await bench.kubectlApply({ apiVersion: 'v1', kind: 'List', items }, ...flags);
      for (const { manifest, edit } of steps) {
        const synced = await bench.sync(inNamespace(manifest, ours), mode);
        expect(contentOf(synced)).toEqual(contentOf(await bench.read(inNamespace(manifest, theirs))));
        await Promise.all([ours, theirs].map((namespace) => editByHand(inNamespace(manifest, namespace), edit)));
      }
    }
  });
});
