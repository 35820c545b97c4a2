import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { optionValue, splitOptions, unknownOptions } from '../../src/domain/policy/options.js';
import { readApplicationSpec, readSyncRequest } from '../../src/domain/policy/read-spec.js';

const source = { repoURL: 'https://git.example/a', path: '.' };
const valid = { source, destination: { name: 'in-cluster' } };
const read = (changes: object): any => readApplicationSpec({ ...valid, ...changes });

describe('readApplicationSpec', () => {
  it('takes null for absent, except in Helm values, where it deletes a default', () => {
    const helm = {
      valuesObject: JSON.parse('{"probe":null,"__proto__":{"a":null}}'),
      parameters: [{ name: 'a', value: null }, null],
    };
    const { spec } = read({ project: null, syncPolicy: { automated: null }, source: { ...source, helm } });
    expect(Object.keys(spec)).toEqual(['source', 'destination', 'syncPolicy']);
    expect(spec.syncPolicy).toStrictEqual({});
    expect(JSON.stringify(spec.source.helm)).toBe(
      '{"valuesObject":{"probe":null,"__proto__":{"a":null}},"parameters":[{"name":"a","value":""}]}',
    );
  });

  it('names unknown fields at any depth, and leaves them out', () => {
    const result = read({ constructor: 1, sources: [{ ...source, helm: { valuesFiles: ['a'] } }] });
    expect(result.unknownFields).toEqual(['spec.constructor', 'spec.sources[0].helm.valuesFiles']);
    expect(result.spec).toEqual({ ...valid, sources: [source] });
  });

  it('erases tool blocks that say nothing', () => {
    const blocks = {
      directory: { recurse: false, jsonnet: { tlas: [] } },
      kustomize: {},
      helm: { valuesObject: { on: false } },
    };
    expect(read({ source: { ...source, ...blocks } }).spec.source).toEqual({ ...source, helm: blocks.helm });
  });

  it('accepts a source that only lends its files, and warns of a pointer that points nowhere', () => {
    const result = read({
      sources: [source, { repoURL: 'x', ref: 'values' }],
      ignoreDifferences: [{ kind: 'A', jsonPointers: ['.spec'] }],
    });
    expect(result.unknownFields).toEqual([expect.stringContaining('spec.ignoreDifferences[0].jsonPointers')]);
  });

  it.each([
    [{ source: null }, 'spec.source or spec.sources is required'],
    [{ destination: null }, 'spec.destination is required'],
    [{ destination: {} }, 'spec.destination needs server or name'],
    [{ destination: { name: 'a', server: 'b' } }, 'spec.destination may have server or name, but not both'],
    [{ source: { repoURL: 'a', ref: 'b' } }, 'spec.source needs path or chart'],
    [{ sources: [{ repoURL: 'a' }] }, 'spec.sources[0] needs path, chart or ref'],
    [{ source: { repoURL: 'a', chart: 'b' } }, 'spec.source.targetRevision is required with a chart'],
    [{ source: { ...source, targetRevision: 1.1 } }, 'spec.source.targetRevision must be a string'],
    [
      { source: { ...source, helm: { skipCrds: true }, plugin: {} } },
      'spec.source may name one tool, but has helm and plugin',
    ],
    [{ syncPolicy: { automated: { prune: 'hunter2' } } }, 'spec.syncPolicy.automated.prune must be true or false'],
    [
      { syncPolicy: { retry: { backoff: { duration: 'hunter2' } } } },
      'spec.syncPolicy.retry.backoff.duration must be a duration such as 30s or 1h30m',
    ],
    [
      { syncPolicy: { managedNamespaceMetadata: { labels: { a: 1 } } } },
      'spec.syncPolicy.managedNamespaceMetadata.labels.a must be a string',
    ],
    [{ revisionHistoryLimit: 2n ** 60n }, 'spec.revisionHistoryLimit must be an integer'],
    [{ sourceHydrator: {} }, 'spec.sourceHydrator is not supported: point spec.source at the hydrated branch'],
  ])('refuses bad spec %# by naming the field', (changes, problem) => {
    expect(read(changes)).toEqual({ problems: [problem] });
  });

  it('never throws, whatever stands in a field', () => {
    const field = fc.constantFrom('source', 'sources', 'destination', 'syncPolicy', 'ignoreDifferences', 'info');
    fc.assert(
      fc.property(field, fc.jsonValue(), (key, value) => {
        const result = read({ [key]: value });
        return 'spec' in result || result.problems.length > 0;
      }),
      { seed: 7 },
    );
  });
});

it('reads an operation the same way', () => {
  expect(readSyncRequest({ sync: { prune: true, revision: null, dryrun: true } })).toEqual({
    request: { sync: { prune: true } },
    unknownFields: ['operation.sync.dryrun'],
  });
  expect(readSyncRequest({})).toEqual({ problems: ['operation.sync is required'] });
  expect(readSyncRequest({ sync: { source: { repoURL: 'a' } } })).toEqual({
    problems: ['operation.sync.source needs path or chart'],
  });
});

describe('options', () => {
  it('splits an annotation and finds the first value', () => {
    const options = splitOptions(' PruneLast=true, Prune=false,,Prune=confirm,IgnoreExtraneous');
    expect(['Prune', 'Delete', 'IgnoreExtraneous'].map((name) => optionValue(options, name))).toEqual([
      'false',
      undefined,
      '',
    ]);
    expect(splitOptions(7 as any)).toEqual([]);
  });

  it('says nothing about valid ones', () => {
    expect(
      unknownOptions(['CreateNamespace=true', 'Prune=confirm', 'Replace=false', 'Replace=false'], 'application'),
    ).toEqual([]);
    expect(unknownOptions(['ServerSideDiff=true', 'IgnoreExtraneous'], 'compare-application')).toEqual([]);
  });

  it.each([
    [
      ['createNamespaces=true'],
      'application',
      'Option "createNamespaces=true" is unknown; did you mean CreateNamespace?',
    ],
    [['constructor=true'], 'application', 'Option "constructor=true" is unknown'],
    [
      ['Validate=False'],
      'resource',
      'Option "Validate=False" has no valid value; did you mean Validate=true or Validate=false?',
    ],
    [
      ['Force=true'],
      'application',
      'Option "Force=true" has no effect in the Application\'s syncOptions; it belongs in a resource\'s sync-options annotation',
    ],
    [
      ['IgnoreExtraneous=true'],
      'compare-resource',
      'Option "IgnoreExtraneous=true" takes no value; did you mean IgnoreExtraneous?',
    ],
    [['Prune=true', 'Prune=false'], 'resource', 'Option "Prune=false" has no effect after another value of Prune'],
  ] as const)('warns of %j at level %s', (options, level, message) => {
    expect(unknownOptions([...options], level)).toEqual([message]);
  });
});
