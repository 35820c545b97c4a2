import { expect, it } from '@jest/globals';
import { readProject } from '../../src/domain/policy/effective-project.js';
import { parseSettings } from '../../src/domain/policy/settings.js';
import { modeFor, signatureVerdict } from '../../src/domain/policy/signatures.js';
import { signatureFindings } from '../../src/services/doctor/signature-findings.js';

const [KEY, OTHER] = ['A'.repeat(24) + '1'.repeat(16), 'B'.repeat(40)];
const URL = 'https://git.example/team/shop.git';
const armored = (kind: string) => `-----BEGIN PGP ${kind} KEY BLOCK-----\n\nAAAA\n-----END PGP ${kind} KEY BLOCK-----`;
const object = (spec: object, name = 'team'): any => ({ metadata: { name }, spec });
const policy = (mode: string, ...urls: string[]) => ({
  repos: urls.map((url) => ({ url })),
  gpg: { mode, keys: [KEY.toLowerCase()] },
});
const integrity = (...policies: object[]) => ({ sourceIntegrity: { git: { policies } } });
const rulesOf = (spec: object, keys = {}) => readProject('team', object(spec), keys).signatures;
const legacy = { signatureKeys: [{ keyID: KEY.slice(-16) }] };

it.each([
  [legacy, { repoURL: URL }, 'head'],
  [legacy, { repoURL: URL, chart: 'shop' }, null],
  [legacy, { repoURL: 'oci://registry.example/shop' }, null],
  [{ ...legacy, ...integrity() }, { repoURL: URL }, 'head'],
  [{ ...legacy, ...integrity(policy('none', '*')) }, { repoURL: URL }, null],
  [integrity(policy('strict', 'https://git.example/*')), { repoURL: URL }, 'strict'],
  [integrity(policy('strict', '*', `!${URL}`)), { repoURL: URL }, null],
  [integrity(policy('head', URL)), { repoURL: 'https://me:secret@GIT.example/team/Shop/' }, 'head'],
  [integrity(policy('head', URL)), { repoURL: 'https://git.example/other.git' }, null],
  [integrity(policy('none', '*', `!${URL}`), policy('head', URL)), { repoURL: URL.replace(/\.git$/, '') }, 'head'],
])('with %j, verifies %j in the mode %s', (spec, source, mode) => {
  expect(modeFor(rulesOf(spec), source)).toBe(mode);
});

it('lets no source that is called a chart excuse given manifests, or the render of an unsigned commit', () => {
  const [rules, sources] = [rulesOf(legacy), [{ repoURL: URL, chart: 'shop' }]];

  expect(signatureVerdict(rules, sources)).toEqual({ signedBy: [] });
  expect(signatureVerdict(rules, sources, [], true)).toHaveProperty('refusal');
  expect(signatureVerdict(rules, sources, found('head', { status: 'Unsigned' }))).toHaveProperty('refusal');
});

const found = (mode: string, ...signatures: object[]): any => [
  { mode, signatures: signatures.map((one) => ({ object: 'commit', id: 'abc', status: 'Good', ...one })) },
];

it('passes an allowed key, and its subkey', () => {
  const verdict = (signature: object) =>
    signatureVerdict(rulesOf(legacy), [{ repoURL: URL }], found('head', signature));

  expect(verdict({ key: KEY })).toEqual({ signedBy: [KEY] });
  expect(verdict({ key: OTHER, primaryKey: KEY })).toEqual({ signedBy: [OTHER] });
});

it.each([
  [legacy, found('head', { key: OTHER }), `commit abc is signed with a key that the project does not allow (${OTHER})`],
  [legacy, found('head', { key: KEY, status: 'KeyExpired' }), 'is signed with a key that has expired'],
  [legacy, undefined, 'not from a verified revision'],
  [integrity(policy('strict', '*')), found('head', { key: KEY }), 'not from a verified revision'],
  [integrity(policy('strict', '*')), found('strict', { key: KEY }, { status: 'Unsigned' }), 'no OpenPGP signature'],
  [integrity(policy('none', '*'), policy('head', URL)), found('head', { key: KEY }), '2 policies'],
])('with %j, refuses %j', (spec, signatures, reason) => {
  expect(signatureVerdict(rulesOf(spec), [{ repoURL: URL }], signatures)).toEqual({
    refusal: expect.stringContaining(reason),
  });
});

it('keeps only public keys, and has doctor tell what asks for signatures in vain', () => {
  const gpgKeys = { [OTHER]: armored('PUBLIC'), mistake: armored('PRIVATE') };
  const settings = parseSettings({ globalProjects: '[{ projectName: global, labelSelector: {} }]' });
  const projects = [object({ ...legacy, ...integrity(policy('head', '*')) }, 'global'), object({})];

  expect(rulesOf(legacy, gpgKeys)?.publicKeys).toEqual([armored('PUBLIC')]);
  expect(
    signatureFindings({ projects, settings, gpgKeys, repositories: [], clusters: [] }).map(({ message }) => message),
  ).toEqual([
    'argocd-gpg-keys-cm: mistake holds no armored public key',
    "project 'global': spec.signatureKeys has no effect beside spec.sourceIntegrity",
    `project 'global': argocd-gpg-keys-cm has no entry for the key ${KEY}`,
    "project 'team': it does not inherit the signatures that the global project 'global' asks for",
  ]);
});
