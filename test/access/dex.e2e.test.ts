import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { hashSync } from 'bcryptjs';
import { dump } from 'js-yaml';
import { repositoryRoot } from '../../dev/paths.js';
import { Daemon, freePort, temporaryFolder } from '../../dev/processes.js';
import { runSynclog } from '../../dev/synclog.js';
import { World } from '../api/world.js';
import { serve } from '../sources/fixtures.js';
import { configMap, secret } from '../support/manifests.js';
import { eventually } from '../support/wait.js';
import { launchChromium } from '../web/browser.js';

/** No package of Dex is among the tools that the tests install. */
const DEX = process.env.SYNCLOG_TEST_DEX;
let world: World;

const pointAt = (address: string) =>
  world.cluster.api.apply(
    configMap('argocd-cmd-params-cm', { 'server.dex.server': address }, { namespace: world.control }),
  );
const dexArguments = (program: string) => [
  'dex',
  `--dex-program=${program}`,
  `--namespace=${world.control}`,
  `--kubeconfig=${world.cluster.synclogKubeconfig}`,
];

beforeAll(async () => {
  world = await World.start();
  const here = { namespace: world.control };
  const config = {
    enablePasswordDB: true,
    staticPasswords: [{ email: 'dana@example.com', hash: '$dex.dana', username: 'dana', userID: 'dana-1' }],
  };
  await world.cluster.api.create(
    secret('argocd-secret', { 'server.secretkey': 'key', 'dex.dana': hashSync('password', 10) }, here),
  );
  await world.cluster.api.create(configMap('argocd-rbac-cm', { 'policy.csv': 'g, dana-1, role:readonly' }, here));
  await world.cluster.api.create(configMap('argocd-cm', { url: world.synclog.url, 'dex.config': dump(config) }, here));
});
afterAll(() => world?.stop());

it('passes /api/dex on, without our cookies', async () => {
  const dex = await serve((request, response) => request.pipe(response.writeHead(201)));
  await pointAt(dex.url);
  const init = {
    method: 'POST',
    body: 'SAMLResponse=1',
    headers: { cookie: 'synclog.session=ours; dex=its', 'sec-fetch-site': 'cross-site' },
  };

  await eventually(async () =>
    expect(await (await fetch(`${world.synclog.url}/api/dex/callback?state=1`, init)).text()).toBe(init.body),
  );
  expect(dex.requests.at(-1)).toMatchObject({ url: '/api/dex/callback?state=1', headers: { cookie: 'dex=its' } });
});

it('says so when it cannot run Dex', async () => {
  expect(await runSynclog(dexArguments('/nowhere/dex'))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot run Dex'),
  });
});

(DEX ? it : it.skip)('signs in through a Dex that it runs from dex.config', async () => {
  const port = await freePort();
  await pointAt(`http://127.0.0.1:${port}`);
  const dex = new Daemon({
    command: process.execPath,
    args: [join(repositoryRoot, 'dist/src/main.js'), ...dexArguments(DEX!), `--port=${port}`],
    logFile: join(temporaryFolder('dex'), 'dex.log'),
    isReady: async () => void (await (await fetch(`${world.synclog.url}/api/dex/keys`)).json()).keys.length,
  });
  await dex.start();
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    await page.goto(world.synclog.url);
    await page.getByRole('link', { name: /Sign in with/ }).click();
    await page.locator('#login').fill('dana@example.com');
    await page.locator('#password').fill('password');
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Sign out' }).waitFor();

    const whoami = await page.evaluate("fetch('/api/v1/whoami').then((response) => response.json())");
    expect(whoami).toMatchObject({ username: 'dana@example.com', can: { audit: true } });
    expect((await world.ok('authorizeDevice')).url).toContain('/api/dex/device');
  } finally {
    await Promise.all([browser.close(), dex.stop()]);
  }
});
