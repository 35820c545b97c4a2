import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { personOf } from '../../src/domain/sign-in/provider.js';
import { readSignInSettings } from '../../src/domain/sign-in/settings.js';
import { inferredTokenOutcome } from '../../src/domain/sign-in/token-changes.js';
import { findListed } from '../../src/domain/sign-in/tokens.js';

const url = 'https://cd.example.com/argocd/';
const read = (config: Json, secrets: Json = {}) =>
  readSignInSettings({ config: { url, ...config }, parameters: {}, secrets, secretKey: Buffer.from('key') });

describe('the settings for signing in', () => {
  it('follow references, and take the prefix from the url', () => {
    const oidc =
      'issuer: https://id.example.com\r\nclientID: $id\r\nclientSecret: $sso:secret\r\nrequestedIDTokenClaims: {groups: {essential: true}}';

    expect(read({ 'oidc.config': oidc }, { id: 'page\n', 'sso:secret': 'hush' })).toMatchObject({
      rootPath: '/argocd',
      problems: [],
      provider: {
        clientId: 'page',
        clientSecret: 'hush',
        audiences: ['page'],
        parameters: { claims: '{"id_token":{"groups":{"essential":true}}}' },
      },
    });
  });

  it.each([
    [{ 'oidc.config': 'clientSecret: "hush' }, 'oidc.config is not valid YAML'],
    [
      { 'oidc.config': '{issuer: "https://a", clientID: a, clientSecret: $gone}' },
      'oidc.config.clientSecret refers to a key',
    ],
    [
      { 'oidc.config': '{issuer: "https://a", clientID: a, azure: {novelty: true}}' },
      'oidc.config.azure.novelty is not supported',
    ],
    [{ 'admin.enabled': 'no' }, 'admin.enabled must be true or false, so the account is disabled'],
  ])('name what is wrong with %j', (config, problem) => {
    expect(read(config).problems).toEqual([expect.stringContaining(problem)]);
    expect(read(config).problems.join()).not.toContain('hush');
  });

  it('take the fields of oidc.config in any case, as Go does', () => {
    const oidc = '{Issuer: "https://a", clientId: page, cliClientId: cli, logoutUrl: "https://a/out"}';

    expect(read({ 'oidc.config': oidc })).toMatchObject({
      problems: [],
      provider: { issuer: 'https://a', audiences: ['page', 'cli'], logoutUrl: 'https://a/out' },
    });
  });

  it('send people straight to the connector of dex.auth.connectorId', () => {
    const config = { 'dex.config': 'connectors: [{type: oidc, id: ci, name: CI}, {type: saml, id: okta, name: Okta}]' };
    const [known, unknown] = ['okta', 'gone'].map((id) => read({ ...config, 'dex.auth.connectorId': id }));

    expect(known).toMatchObject({ problems: [], provider: { name: 'Okta', parameters: { connector_id: 'okta' } } });
    expect(unknown?.provider?.parameters).toEqual({});
    expect(unknown?.problems).toEqual([expect.stringContaining('dex.auth.connectorId')]);
  });

  it('complete dex.config into all that Dex runs on', () => {
    const { provider, dex } = read(
      { 'dex.config': 'connectors: [{type: github, id: github, name: GitHub, config: {clientSecret: $github}}]' },
      { github: 'a$b' },
    );
    const issuer = 'https://cd.example.com/argocd/api/dex';

    expect(provider).toMatchObject({
      name: 'GitHub',
      issuer,
      clientId: 'argo-cd',
      connection: { via: 'https://argocd-dex-server:5556' },
    });
    expect(dex?.config).toMatchObject({
      issuer,
      staticClients: [
        { secret: provider?.clientSecret, redirectURIs: ['https://cd.example.com/argocd/auth/callback'] },
        { public: true },
      ],
      connectors: [{ config: { clientSecret: 'a$$b', redirectURI: `${issuer}/callback` } }],
    });
  });
});

it.each([
  [{ sub: 's', email: 'dana@example.com', federated_claims: { user_id: '7' } }, '7', 'dana@example.com'],
  [{ sub: 's', email: 'dana@example.com', email_verified: false }, 's', 'dana@example.com (unverified)'],
  [{ sub: 'automated', email: 'admin' }, 'automated', 'oidc:automated'],
])('names the person of %j', (claims, subject, name) => {
  expect(personOf(claims)).toMatchObject({ subject, name });
});

it('does not take a revoked token for a later one with its id, or for another of its second', () => {
  const listed = [
    { id: 'ci', iat: 200 },
    { id: '300', iat: 300 },
  ];
  const finds = (jti: string | undefined, iat: number) => findListed(listed, { jti, iat }) !== undefined;

  expect([finds('ci', 200), finds('ci', 201), finds(undefined, 300)]).toEqual([true, true, true]);
  expect([finds('ci', 100), finds('other', 200)]).toEqual([false, false]);
});

it('reads the outcome of a lost token write off the list', () => {
  const outcome = (action: string, ...ids: string[]) =>
    inferredTokenOutcome(
      { action, id: 'a' } as Json,
      ids.map((id) => ({ id, iat: 1 })),
    ).type;

  expect([outcome('create', 'a'), outcome('create', 'b'), outcome('revoke'), outcome('revoke', 'a')]).toEqual([
    'TokenCreated',
    'TokenWriteFailed',
    'TokenRevoked',
    'TokenWriteFailed',
  ]);
});
