import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Browser } from 'playwright-core';
import { loopbackCertificate } from '../../dev/certificate.js';
import { repositoryRoot } from '../../dev/paths.js';
import { freePort, temporaryFolder } from '../../dev/processes.js';
import { runSynclog, startSynclog } from '../../dev/synclog.js';
import { serve } from '../sources/fixtures.js';
import { secret } from '../support/manifests.js';
import { eventually } from '../support/wait.js';
import { launchChromium, Visitor } from '../web/browser.js';
import { Company, PASSWORD } from './company.js';

const certificate = await loopbackCertificate();
const company = Company.use(
  { idTokenSeconds: 4, hidesGroups: true, certificate },
  { enableUserInfoGroups: true, userInfoPath: '/me' },
);
let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
  await company.world.createApp('shop', { spec: { project: 'red' } });
  await company.world.createApp('ledger', { spec: { project: 'blue' } });
});
afterAll(() => browser?.close());

const arrive = () => Visitor.arrive(browser, company.world.synclog.url, [], { ignoreHTTPSErrors: true });

async function signedIn(person: string, path = '/'): Promise<Visitor> {
  const visitor = await arrive();
  await visitor.page.goto(path);
  await visitor.page.getByRole('link', { name: 'Sign in with Example' }).click();
  await visitor.page.getByRole('link', { name: person, exact: true }).click();
  await visitor.page.getByText(`${person.toLowerCase()}@example.com`).first().waitFor();
  return visitor;
}

const cookieOf = async ({ page }: Visitor) =>
  (await page.context().cookies()).find(({ name }) => name === 'synclog.session')!;

describe('the page', () => {
  it('signs a person in, brings them back to where they were, and puts their sync on record', async () => {
    const visitor = await signedIn('Rae', `/applications/${company.world.control}/shop`);
    await visitor.button('Sync').click();
    await visitor.page.getByRole('dialog').getByRole('button', { name: /^Sync/ }).click();
    await eventually(async () =>
      expect((await company.world.ok('listOperations')).items).toMatchObject([{ actor: 'rae@example.com' }]),
    );

    await visitor.page.goto('/');
    await visitor.page.getByRole('link', { name: 'shop' }).first().waitFor();
    expect(await visitor.page.getByText('ledger').count()).toBe(0);
    expect(await cookieOf(visitor)).toMatchObject({ httpOnly: true, sameSite: 'Lax' });
    expect((await company.world.events({ type: 'SignedIn' })).at(-1).data).toMatchObject({
      method: 'page',
      subject: 'id-of-Rae',
      groups: ['Red, Team'],
    });
  });

  it('refreshes a session once for all replicas, and a sign-out ends it everywhere', async () => {
    const visitor = await signedIn('Bo');
    const { value } = await cookieOf(visitor);
    const { people } = company.provider.options;
    const groups = () =>
      Promise.all(
        [company.replica, company.world.synclog].flatMap((server) =>
          [1, 2].map(async () => (await server.http('GET', '/api/v1/whoami', undefined, value)).body.groups),
        ),
      );
    for (const group of ['platform', 'blue-team']) {
      people.Bo!.groups = [group];
      await eventually(async () => expect(await groups()).toEqual(Array(4).fill([group])));
    }

    await visitor.button('Sign out').click();
    await visitor.heading('Sign in').waitFor();
    expect(await company.statusOf(value)).toBe(401);
    expect(await company.world.events({ type: 'SignedOut' })).toMatchObject([{ actor: 'bo@example.com' }]);
  });

  it('ends the session of someone whom the provider no longer knows', async () => {
    const visitor = await signedIn('Nobody');
    delete company.provider.options.people.Nobody;

    await visitor.page.getByText('no longer accepts').waitFor();
    expect(await company.statusOf((await cookieOf(visitor)).value)).toBe(401);
  });

  it("does not act for another site's page, or send anyone there", async () => {
    const { page } = await signedIn('Priya');
    const { url } = company.world.synclog;
    const other = await serve((_, response) =>
      response
        .setHeader('content-type', 'text/html')
        .end(`<form method="post" action="${url}/api/v1/applications/ledger/sync"><button>Win</button></form>`),
    );
    await page.goto(other.url);
    await page.getByRole('button').click();
    await page.getByText('from another site').waitFor();

    await page.goto(`/auth/login?return_url=${encodeURIComponent(`${other.url}//${other.host}/history`)}`);
    await page.getByRole('link', { name: 'Priya' }).click();
    await page.getByText('priya@example.com').waitFor();
    expect(new URL(page.url()).origin).toBe(url);
    expect(await (await fetch(`${url}/auth/callback?code=stolen&state=x`)).text()).toContain('began elsewhere');
  });

  it('signs a local account in', async () => {
    const visitor = await arrive();
    const { page } = visitor;
    await page.goto('/');
    await page.getByLabel('Username').fill('ci');
    await page.getByLabel('Password').fill('wrong');
    await page.keyboard.press('Enter');
    await page.getByText('Invalid username or password').waitFor();
    await visitor.expectAccessible();

    await page.getByLabel('Password').fill(PASSWORD);
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'shop' }).first().waitFor();
    expect(visitor.offences).toEqual([]);
  });
});

describe('synclog login', () => {
  const env = { HOME: temporaryFolder('home') };
  const cli = (args: string[], input?: string) => runSynclog(args, { env, input });

  /** Gives the address that it asks to open, and then its exit code. */
  async function login(...flags: string[]): Promise<[string, Promise<number>]> {
    const child = spawn(
      process.execPath,
      [join(repositoryRoot, 'dist/src/main.js'), 'login', company.replica.url, ...flags],
      { env },
    );
    const [said] = await once(child.stderr, 'data');
    return [/https:\S+/.exec(String(said))?.[0] ?? String(said), once(child, 'exit').then(([code]) => code)];
  }

  it('keeps a context for a browser, a device and a password each', async () => {
    const { page } = await arrive();
    const [url, byBrowser] = await login('--name', 'browser', '--no-browser', '--sso-port', String(await freePort()));
    await page.goto(url);
    await page.getByRole('link', { name: 'Rae' }).click();
    await page.getByText('You are signed in').waitFor();
    expect(await byBrowser).toBe(0);

    const [deviceUrl, byDevice] = await login('--name', 'device', '--device');
    const device = (await arrive()).page;
    await device.goto(deviceUrl);
    await device.getByRole('button', { name: 'Confirm' }).click();
    await device.getByRole('link', { name: 'Audrey' }).click();
    expect(await byDevice).toBe(0);

    expect(
      (
        await cli(
          ['login', company.replica.url, '--name', 'ci', '--username', 'ci', '--password-stdin'],
          `${PASSWORD}\r\n`,
        )
      ).code,
    ).toBe(0);
    const names = async (...flags: string[]) =>
      JSON.parse((await cli([...flags, 'whoami', '-o', 'json'])).stdout).username;
    expect([await names(), await names('--context', 'device'), await names('--context', 'browser')]).toEqual([
      'ci',
      'audrey@example.com',
      'rae@example.com',
    ]);
    expect(statSync(join(env.HOME, '.config/synclog/contexts.json')).mode & 0o777).toBe(0o600);

    await cli(['context', 'browser']);
    expect((await cli(['app', 'list', '-o', 'name'])).stdout).toMatch(/^\S*shop\n$/);
    expect((await cli(['access', 'can', 'rae@example.com', 'sync', 'shop'])).code).toBe(0);
    const { token } = JSON.parse(readFileSync(join(env.HOME, '.config/synclog/contexts.json'), 'utf8')).contexts
      .browser;
    await cli(['logout']);
    expect(await company.statusOf(token)).toBe(401);
    expect((await cli(['app', 'list'])).stderr).toContain('signed out of context browser');
  });

  it('works over TLS from argocd-secret, then from argocd-server-tls, without a restart and beside plain HTTP', async () => {
    const { cluster, control: namespace } = company.world;
    for (const name of ['argocd-secret', 'argocd-server-tls', 'argocd-server-tls']) {
      const { cert, key, certFile } = await loopbackCertificate();
      await cluster.api.apply(secret(name, { 'tls.crt': cert, 'tls.key': key }, { namespace }));
      const args = [
        'login',
        company.replica.url.replace('http:', 'https:'),
        '--ca-file',
        certFile,
        '--username',
        'ci',
        '--password',
        PASSWORD,
      ];
      await eventually(async () => expect(await cli(args)).toMatchObject({ code: 0 }));
    }
    expect([(await cli(['app', 'list'])).code, await company.statusOf(company.replica.token)]).toEqual([0, 200]);
  });

  it('works over TLS from files, to which plain HTTP can be sent on', async () => {
    const { cluster, control } = company.world;
    const args = [
      `--namespace=${control}`,
      '--observe',
      `--tls-cert-file=${certificate.certFile}`,
      `--tls-key-file=${certificate.keyFile}`,
      '--require-tls',
    ];
    const server = await startSynclog({ kubeconfig: cluster.synclogKubeconfig, args });
    const secure = await server.cli(['whoami'], {
      env: { SYNCLOG_SERVER: server.url.replace('http:', 'https:'), NODE_EXTRA_CA_CERTS: certificate.certFile },
    });
    const plain = await server.cli(['whoami']);
    await server.stop();

    expect([secure.code, plain.stderr]).toEqual([0, expect.stringContaining('wants HTTPS')]);
  });
});

it('serves the page, the API and the sign-in below a prefix', async () => {
  const { url } = company.world.synclog;
  await company.configure('argocd-cm', { url: `${url}/argocd` });
  const visitor = await signedIn('Rae', `/argocd/applications/${company.world.control}/shop`);
  const paths: string[] = [];
  visitor.page.on('request', (request) => paths.push(new URL(request.url()).pathname));
  await visitor.page.reload();
  await visitor.page.getByRole('link', { name: 'History' }).first().click();
  await visitor.row('shop').first().waitFor();

  expect(visitor.page.url()).toBe(`${url}/argocd/history`);
  expect(paths.filter((path) => !path.startsWith('/argocd/'))).toEqual([]);
  expect((await cookieOf(visitor)).path).toBe('/argocd');
});
