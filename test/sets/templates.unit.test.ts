import { readFileSync } from 'node:fs';
import { describe, expect, it } from '@jest/globals';
import { load } from 'js-yaml';
import type { Json } from '../../dev/kube-api.js';
import { askGenerators } from '../../src/domain/set/generators/generate.js';
import { parseSetSettings } from '../../src/domain/set/settings.js';
import { readSetSetup } from '../../src/domain/set/spec.js';
import { mergeTemplates, renderApplication } from '../../src/domain/set/template.js';
import { templatingOf } from '../../src/infra/generators/templating.js';

const production = {
  name: 'Prod_1',
  server: 'https://prod.example.com',
  project: '',
  labels: { env: 'prod' },
  annotations: {},
};
const clients: Json = {
  directories: async () => ['apps/My_Shop'],
  files: async () => [{ path: 'envs/eu/config.json', content: { cluster: { name: 'eu', zones: ['a'] } } }],
  clusters: async () => [production],
};
const list = (...elements: Json[]) => ({ list: { elements } });
const git = (fields: Json) => ({ git: { repoURL: 'https://example.com/shop.git', ...fields } });

async function rows(generator: Json, goTemplate = false) {
  const templating = templatingOf({ goTemplate, generators: [], template: {} });
  return (await askGenerators([generator], { clients, templating })).flatMap(({ parameters }) => parameters);
}

function render(spec: Json, parameters: Json, own?: Json): Json {
  const setup: Json = readSetSetup({ metadata: {}, spec: { generators: [], ...spec } }, parseSetSettings({}));
  const context = {
    setup,
    owner: { namespace: 'argocd', name: 'set', uid: 'u' },
    templating: templatingOf(setup.spec),
  };
  return renderApplication(mergeTemplates(own, spec.template), parameters, context).manifest;
}

describe('parameters', () => {
  it('names a directory in the flat and in the nested form', async () => {
    const generator = git({ directories: [{ path: 'apps/*' }] });

    expect(await rows(generator)).toEqual([
      {
        path: 'apps/My_Shop',
        'path.basename': 'My_Shop',
        'path.basenameNormalized': 'my-shop',
        'path[0]': 'apps',
        'path[1]': 'My_Shop',
      },
    ]);
    expect(await rows(generator, true)).toEqual([
      {
        path: {
          path: 'apps/My_Shop',
          basename: 'My_Shop',
          basenameNormalized: 'my-shop',
          segments: ['apps', 'My_Shop'],
        },
      },
    ]);
  });

  it("gives a file's content, with its place under a prefix", async () => {
    expect(await rows(git({ files: [{ path: '*.json' }], pathParamPrefix: 'env' }))).toMatchObject([
      { 'cluster.name': 'eu', 'cluster.zones.0': 'a', 'env.path': 'envs/eu', 'env.path.filename': 'config.json' },
    ]);
  });

  it('has the local cluster only where nothing is selected, and renders values', async () => {
    const values = { tier: '{{metadata.labels.env}}' };

    expect((await rows({ clusters: {} })).map(({ nameNormalized }) => nameNormalized)).toEqual([
      'prod-1',
      'in-cluster',
    ]);
    expect(await rows({ clusters: { selector: { matchLabels: { env: 'prod' } }, values } })).toMatchObject([
      { name: 'Prod_1', 'values.tier': 'prod' },
    ]);
  });

  it('fills the second generator of a matrix in from the first', async () => {
    const generators = [
      list({ team: 'a', apps: [{ app: 'x' }, { app: 'y' }] }),
      { list: { elementsYaml: '{{ .apps | toJson }}' } },
    ];

    expect(await rows({ matrix: { generators } }, true)).toMatchObject([
      { team: 'a', app: 'x' },
      { team: 'a', app: 'y' },
    ]);
  });

  it('leaves the values of a nested generator for its own parameters', async () => {
    const clusters = { selector: { matchLabels: { env: '{{ .env }}' } }, values: { at: '{{ .name }}' } };
    const merge = { mergeKeys: ['server'], generators: [{ clusters }, list()] };

    expect(await rows({ matrix: { generators: [list({ env: 'prod' }), { merge }] } }, true)).toMatchObject([
      { env: 'prod', values: { at: 'Prod_1' } },
    ]);
  });

  it('merges onto the first generator, and then selects', async () => {
    const generators = [
      list({ id: 'a', size: 's' }, { id: 'b', size: 's' }),
      list({ id: 'b', size: 'l' }, { id: 'c', size: 'l' }),
    ];
    const selector = { matchExpressions: [{ key: 'size', operator: 'In', values: ['l'] }] };

    expect(await rows({ merge: { mergeKeys: ['id'], generators }, selector })).toEqual([{ id: 'b', size: 'l' }]);
  });

  it.each([
    [{ matrix: { generators: [list({ id: 'a' }), list({ id: 'b' })] } }, 'both generators of the matrix give id'],
    [
      { merge: { mergeKeys: ['id'], generators: [list({ id: 'a' }, { id: 'a' }), list()] } },
      'merge.generators[0]: two rows',
    ],
    [git({ directories: [{ path: 'apps/*', exlude: true }] }), 'exlude'],
    [{ lists: {} }, 'generators[0]: it needs one of list, clusters'],
  ])('refuses %j', async (generator, message) => {
    await expect(rows(generator)).rejects.toThrow(message);
  });
});

describe('templates', () => {
  const template = { metadata: { name: 'shop' }, spec: { project: 'team', source: { path: 'base', repoURL: 'r' } } };

  it('renders the example', async () => {
    const { spec }: Json = load(
      readFileSync(new URL('../../examples/applicationsets/environments.yaml', import.meta.url), 'utf8'),
    );
    const names = (await rows(spec.generators[0], true)).map((row) => render(spec, row).metadata.name);

    expect(names).toEqual(['guestbook-test', 'guestbook-europe', 'guestbook-america']);
  });

  it('keeps a value as text, and an unknown flat name as it is', () => {
    const { metadata } = render(
      { template: { ...template, metadata: { name: 'shop', annotations: { note: '{{ note }} {{other}}' } } } },
      { note: '", "x": "{{note}}' },
    );

    expect(metadata.annotations).toEqual({ note: '", "x": "{{note}} {{other}}' });
  });

  it("lets a generator's template win over the set's", () => {
    const own = { spec: { project: '', source: { path: 'own' } } };

    expect(render({ template }, {}, own).spec).toEqual({ project: 'team', source: { path: 'own', repoURL: 'r' } });
  });

  it('applies templatePatch, but never to the project or the namespace', () => {
    const templatePatch =
      'metadata: {namespace: other}\nspec:\n  project: admin\n  {{- if .auto }}\n  syncPolicy: {automated: {}}\n  {{- end }}';
    const { metadata, spec } = render({ template, templatePatch, goTemplate: true }, { auto: true });

    expect([metadata.namespace, spec.project, spec.syncPolicy]).toEqual(['argocd', 'team', { automated: {} }]);
  });

  it('names the field of a missing key under missingkey=error', () => {
    const spec = {
      goTemplate: true,
      goTemplateOptions: ['missingkey=error'],
      template: { ...template, metadata: { name: '{{ .nme }}' } },
    };

    expect(() => render(spec, { name: 'a' })).toThrow(/template\.metadata\.name.*nme/);
  });
});
