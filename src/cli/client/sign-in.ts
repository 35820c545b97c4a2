// The three ways in which `synclog login` gets a token. The server talks to the provider, so no secret of its is here.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pause, withDeadline } from '../../lib/pause.js';
import { note } from '../output/terminal.js';
import { Client } from './client.js';

const BROWSER_PATIENCE_MS = 10 * 60_000;
const SLOW_DOWN_SECONDS = 5;

export async function byPassword(
  client: Client,
  flags: { username?: string; password?: string; passwordStdin?: true },
): Promise<string> {
  const username = flags.username ?? (await ask('Username: ', '--username'));
  const password = flags.passwordStdin
    ? (await text(process.stdin)).replace(/\r?\n$/, '')
    : (flags.password ?? (await ask('Password: ', '--password-stdin')));
  return (await client.call('createSession', { body: { username, password } })).token;
}

async function ask(prompt: string, flag: string): Promise<string> {
  if (!process.stdin.isTTY) throw new Error(`There is no terminal to ask at: give ${flag}.`);
  return (await import('read')).read({ prompt, silent: flag !== '--username', output: process.stderr });
}

export async function byBrowser(
  client: Client,
  { ssoPort: port, browser }: { ssoPort: number; browser: boolean },
): Promise<string> {
  const { url, request } = await client.call('authorize', { body: { port } });
  const state = new URL(url).searchParams.get('state');
  const listener = createServer();
  await once(listener.listen(port, '127.0.0.1'), 'listening').catch((cause: unknown) => {
    throw new Error(`Cannot listen on port ${port} for the browser. Give --sso-port, or --device.`, { cause });
  });
  const answered = new Promise<string>((resolve, reject) => {
    listener.on('request', (incoming, response) => {
      const { searchParams, search } = new URL(incoming.url ?? '', 'http://localhost');
      if (searchParams.get('state') !== state) return void response.writeHead(404).end();
      const tell = (message: string, then: () => void): void =>
        void response.writeHead(200, { 'content-type': 'text/plain; charset=utf-8' }).end(message, then);
      client.call('redeemCode', { body: { request, query: search } }).then(
        ({ token }) => tell('You are signed in. Go back to the terminal.', () => resolve(token)),
        (error: Error) => tell(`You are not signed in: ${error.message}`, () => reject(error)),
      );
    });
  });
  note(`Sign in at ${url}`);
  if (browser && /^https?:/.test(url))
    void (await import('open')).default(url).then(
      (child) => child.on('error', () => undefined),
      () => undefined,
    );
  return withDeadline(BROWSER_PATIENCE_MS, answered).finally(() => listener.close().closeAllConnections());
}

export async function byDeviceCode(client: Client): Promise<string> {
  const { deviceCode, userCode, url, intervalSeconds, expiresInSeconds } = await client.call('authorizeDevice');
  note(`On any device, go to ${url} and confirm the code ${userCode}`);
  for (let seconds = intervalSeconds, waited = 0; waited < expiresInSeconds; waited += seconds) {
    await pause(seconds * 1000);
    const { token, pending } = await client.call('redeemDeviceCode', { body: { deviceCode } });
    if (token) return token;
    if (pending === 'slow_down') seconds += SLOW_DOWN_SECONDS;
  }
  throw new Error('The code was not confirmed in time.');
}
