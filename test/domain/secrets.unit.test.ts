import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { canonicalJson } from '../../src/lib/json.js';
import { withoutCredentials } from '../../src/domain/repository-url.js';
import { conceal } from '../../src/streams/store/conceal.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { configMap, secret, yaml } from '../support/manifests.js';

const keys = new Keyring(generateKeys());
const VALUE = 'hunter2-hunter2';
const login = secret('login', { password: VALUE });

it.each([
  ['stringData', login],
  ['a misspelt field', { ...secret('login', {}), stringdata: { password: VALUE } }],
  ['data of the wrong type', { ...secret('login', {}), data: [VALUE] }],
  [
    'the last-applied annotation',
    secret('login', {}, { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(login) } }),
  ],
  [
    "another tool's annotation",
    secret('login', {}, { annotations: { 'kapp.k14s.io/original': JSON.stringify(login) } }),
  ],
  ['a Secret inside Helm values', { spec: { source: { helm: { valuesObject: { extraObjects: [login] } } } } }],
  ["an operation's manifests", { operation: { sync: { manifests: [yaml(configMap('a'), login)] } } }],
  [
    'a manifest that does not parse',
    { operation: { sync: { manifests: [`kind: Secret\napiVersion: v1\nmetadata: [${VALUE}`] } } },
  ],
  ['a URL', { spec: { source: { repoURL: `https://dana:${VALUE}@example.com/shop.git` } } }],
  ['a token in a URL', { spec: { source: { repoURL: `https://${VALUE}@example.com/shop.git` } } }],
])('conceals a value in %s', (_where, object) => {
  expect(canonicalJson(conceal(object, keys))).not.toContain(VALUE);
});

it("keeps a Secret's keys, and tells a changed value from an unchanged one", () => {
  fc.assert(
    fc.property(fc.string(), fc.string(), (a, b) => {
      const { stringData } = conceal(secret('login', { a, b }), keys);
      expect(Object.keys(stringData)).toEqual(['a', 'b']);
      expect(stringData.a === stringData.b).toBe(a === b);
    }),
    { seed: 7 },
  );
});

it("keeps those of a Secret's annotations that a plan depends on", () => {
  const annotations = { 'argocd.argoproj.io/sync-wave': '1', 'helm.sh/hook': 'pre-install' };

  expect(conceal(secret('login', {}, { annotations }), keys).metadata.annotations).toEqual(annotations);
});

it("expands the aliases of an operation's manifests within one limit for them all", () => {
  const rows = (alias: string) => `[${Array(14).fill(alias).join(',')}]`;
  const bomb = `{apiVersion: v1, kind: A, metadata: {name: a}, a: &a ${'x'.repeat(999)}, b: &b ${rows('*a')}, c: &c ${rows('*b')}, d: ${rows('*c')}}`;
  const { manifests } = conceal({ sync: { manifests: Array(200).fill(bomb) } }, keys).sync;

  expect(manifests.filter((text: string) => !text.startsWith('hmac:'))).toHaveLength(1);
});

it('leaves a reference to a Secret as it is', () => {
  const gateway = { kind: 'Gateway', spec: { certificateRefs: [{ kind: 'Secret', name: 'tls' }] } };

  expect(conceal(gateway, keys)).toEqual(gateway);
});

it.each([
  ['https://a:p@ss@example.com/x', 'https://example.com/x'],
  ['https://dana:ab/c?d@example.com/x', 'https://example.com/x'],
  ['https://example.com:8443/@scope/x', 'https://example.com:8443/@scope/x'],
  ['ssh://git:pass@example.com/x', 'ssh://git@example.com/x'],
  ['git@example.com:x', 'git@example.com:x'],
  ['oci://example.com/x@sha256:1', 'oci://example.com/x@sha256:1'],
])('takes the credentials out of %s', (url, bare) => {
  expect(withoutCredentials(url)).toBe(bare);
});
