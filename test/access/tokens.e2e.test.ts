import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import { SignJWT, UnsecuredJWT } from 'jose';
import { dump } from 'js-yaml';
import type { Json } from '../../dev/kube-api.js';
import { secret } from '../support/manifests.js';
import { checkRecord } from '../support/record.js';
import { eventually } from '../support/wait.js';
import { Company, PASSWORD } from './company.js';

const company = Company.use();
const signIn = (username: string, password: string, server = company.world.synclog) =>
  server.http('POST', '/api/v1/session', { username, password }, null);
const refused = (token: string) => eventually(async () => expect(await company.statusOf(token)).toBe(401));
const past = Math.floor(Date.now() / 1000) - 1;

describe('an ID token', () => {
  it('names its person, and the record keeps their subject once', async () => {
    const ask = async () =>
      (await company.replica.http('GET', '/api/v1/whoami', undefined, await company.provider.idToken('Rae'))).body;

    expect([await ask(), await ask()]).toMatchObject(
      Array(2).fill({ username: 'rae@example.com', groups: ['Red, Team'], via: 'oidc' }),
    );
    expect(await company.world.events({ type: 'SignedIn' })).toMatchObject([
      { actor: 'rae@example.com', data: { subject: 'id-of-Rae', issuer: company.provider.issuer } },
    ]);
  });

  const claims = () => ({ iss: company.provider.issuer, aud: 'page', sub: 'admin', exp: past + 3600 });
  it.each<[string, () => Promise<string> | string]>([
    ['another audience', () => company.provider.idToken('Priya', { aud: 'other' })],
    ['no audience', () => company.provider.idToken('Priya', { aud: undefined })],
    ['another issuer', () => company.provider.idToken('Priya', { iss: 'https://other.example.com' })],
    [
      'another key',
      () => company.provider.idToken('Priya', {}, generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey),
    ],
    ['an end in the past', () => company.provider.idToken('Priya', { exp: past })],
    ['no end', () => company.provider.idToken('Priya', { exp: undefined })],
    [
      "the client's secret for a key",
      () => new SignJWT(claims()).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(company.provider.clientSecret)),
    ],
    ['no signature', () => new UnsecuredJWT(claims()).encode()],
  ])('gets 401 with %s', async (_, make) => {
    expect(await company.statusOf(await make())).toBe(401);
  });

  it("follows the issuer's new key, and allowedAudiences", async () => {
    const { provider } = company;
    const before = await provider.idToken('Rae');
    provider.rotateKey();
    expect([await company.statusOf(await provider.idToken('Rae')), await company.statusOf(before)]).toEqual([200, 401]);

    await company.configure('argocd-cm', {
      'oidc.config': dump({ ...provider.config, allowedAudiences: ['backstage'] }),
    });
    expect([
      await company.statusOf(await provider.idToken('Rae', { aud: ['x', 'backstage'] })),
      await company.statusOf(await provider.idToken('Rae')),
    ]).toEqual([200, 401]);
    await company.configure('argocd-cm', { 'oidc.config': dump(provider.config) });
  });

  it('is not said to be signed out while it cannot be checked', async () => {
    const { provider, replica } = company;
    const signOut = async (claims: Json) =>
      (await replica.http('DELETE', '/api/v1/session', undefined, await provider.idToken('Rae', claims))).status;
    expect(await signOut({ exp: past })).toBe(200);

    const issuer = `${provider.issuer}/gone`;
    await company.configure('argocd-cm', { 'oidc.config': dump({ ...provider.config, issuer }) });
    expect(await signOut({ iss: issuer })).toBe(503);
    await company.configure('argocd-cm', { 'oidc.config': dump(provider.config) });
  });
});

describe('a token that Argo CD made', () => {
  it.each<[string, Json, number]>([
    ['ci:apiKey', {}, 200],
    ['ci', {}, 200],
    ['admin:login', {}, 200],
    ['proj:red:deploy', {}, 200],
    ['proj:red:deploy', { jti: undefined }, 200],
    ['ci:apiKey', { jti: 'unlisted' }, 401],
    ['ci:apiKey', { exp: past }, 401],
    ['admin:apiKey', {}, 401],
    ['gone:login', {}, 401],
    ['proj:blue:team', {}, 401],
  ])('for %s with %j gets %d', async (subject, claims, status) => {
    expect(await company.statusOf(await company.argoToken(subject, claims))).toBe(status);
  });

  it("needs the key, and may come in Argo CD's cookie", async () => {
    const unsigned = new UnsecuredJWT({ iss: 'argocd', sub: 'admin:login', iat: past }).encode();
    const headers = { cookie: `argocd.token=${await company.argoToken('ci:apiKey')}` };

    expect([
      await company.statusOf(await company.argoToken('admin:login', {}, 'guess')),
      await company.statusOf(unsigned),
    ]).toEqual([401, 401]);
    expect((await fetch(`${company.replica.url}/api/v1/whoami`, { headers })).status).toBe(200);
  });
});

describe('making and revoking', () => {
  it.each([
    ['ci', 'ci'],
    ['red/deploy', 'proj:red:deploy'],
  ])('works for %s at once, on every replica, and on record', async (owner, actor) => {
    const { synclog } = company.world;
    const { token, id } = await synclog.json([
      'token',
      'create',
      owner,
      '--expires-in',
      '1h',
      '--description',
      'For the pipeline',
    ]);
    expect((await company.replica.http('GET', '/api/v1/whoami', undefined, token)).body.username).toBe(actor);
    expect((await synclog.json(['token', 'list', owner])).map((one: Json) => one.id)).toEqual([id, 'old']);
    expect((await synclog.cli(['token', 'create', owner, '--id', id])).stderr).toContain(
      'has a token with this id already',
    );

    expect((await synclog.cli(['token', 'revoke', owner, id])).code).toBe(0);
    await refused(token);
    const events = await company.world.events();
    expect(events.filter(({ data }) => data.id === id).map(({ type }) => type)).toEqual([
      'TokenWriteStarted',
      'TokenCreated',
      'TokenWriteStarted',
      'TokenRevoked',
    ]);
    expect(JSON.stringify(events) + synclog.output()).not.toContain(token.split('.')[2]);
  });

  it("counts as announced in the API server's audit log", async () => {
    const { cluster, control, synclog } = company.world;
    await synclog.json(['token', 'create', 'ci']);
    const { stdout } = await synclog.cli(['verify', '--kube-audit', cluster.auditLog, '-o', 'json']);

    // Other tests write to the same cluster as the same user.
    expect(JSON.parse(stdout).kubeAudit.unannounced.filter(({ namespace }: Json) => namespace === control)).toEqual([]);
  });

  it("is open to a role's own group, and a refusal is on record under the person", async () => {
    const make = async (person: string) =>
      company.world.call(
        'createRoleToken',
        { params: { project: 'blue', role: 'team' }, body: { expiresIn: '60' } },
        await company.provider.idToken(person),
      );

    expect([(await make('Bo')).status, (await make('Rae')).status]).toEqual([200, 403]);
    expect((await company.world.events({ type: 'RequestRefused' })).at(-1)).toMatchObject({
      actor: 'rae@example.com',
      data: { action: 'create-token' },
    });
  });

  it('is bounded for those who only look after their own tokens', async () => {
    const { world, provider } = company;
    const guest = await provider.idToken('Nobody', { groups: ['blue-team'] });
    const make = async (token: string) =>
      (await world.call('createRoleToken', { params: { project: 'blue', role: 'team' }, body: {} }, token)).status;
    const statuses = await Promise.all(Array.from({ length: 61 }, () => make(guest)));

    expect(statuses.sort()).toEqual([...Array(60).fill(200), 429]);
    expect(await make(await provider.idToken('Priya'))).toBe(200);
  });
});

describe('a password', () => {
  it('gives a session that a sign-out, a new password or admin.enabled ends', async () => {
    const [first, second] = [
      (await signIn('admin', PASSWORD)).body.token,
      (await signIn('admin', PASSWORD)).body.token,
    ];
    await company.world.ok('deleteSession', {}, first);
    expect([await company.statusOf(first), await company.statusOf(second)]).toEqual([401, 200]);

    await company.configure('argocd-cm', { 'admin.enabled': 'false' });
    expect([await company.statusOf(second), (await signIn('admin', PASSWORD)).status]).toEqual([401, 401]);

    const stringData = { 'accounts.ci.passwordMtime': '2025-01-01T00:00:00Z' };
    await company.world.cluster.api.patch(secret('argocd-secret', {}, { namespace: company.world.control }), {
      stringData,
    });
    await refused(await company.argoToken('ci:apiKey'));
  });

  it('is slowed after five failures, on every replica', async () => {
    const guesses = await Promise.all(Array.from({ length: 8 }, () => signIn('ci', 'guess')));

    expect(guesses.map(({ status }) => status).sort()).toEqual([401, 401, 401, 401, 401, 429, 429, 429]);
    expect((await signIn('ci', PASSWORD, company.replica)).body.message).toMatch(/try again in \d+ s/);
  });

  it('lets a stranger put neither many events nor their own words on record', async () => {
    const answers = await Promise.all(Array.from({ length: 15 }, (_, index) => signIn(`typed-${index}`, 'guess')));
    const events = (await company.world.events({ type: 'SignInRefused' })).filter(({ data }) => data.account === null);

    expect(new Set(answers.map(({ body }) => body.message))).toEqual(new Set(['Invalid username or password']));
    expect(events).toHaveLength(10);
    expect(JSON.stringify(events)).not.toContain('typed');
    await checkRecord(company.world.synclog, [], '');
  });
});
