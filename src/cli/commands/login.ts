import { Client } from '../client/client.js';
import { contextNamed, readContexts, saveContexts } from '../client/contexts.js';
import { isLoopback, normalizedServer } from '../client/find-server.js';
import { byBrowser, byDeviceCode, byPassword } from '../client/sign-in.js';
import { readTextFile } from '../files.js';
import { type Format, present } from '../output/format.js';
import { printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';

export interface LoginFlags {
  name?: string;
  server?: string;
  context?: string;
  sso?: true;
  device?: true;
  ssoPort: number;
  browser: boolean;
  username?: string;
  password?: string;
  passwordStdin?: true;
  caFile?: string;
}

/** Without a server, it signs in to the current context again. */
export async function login(given: string | undefined, flags: LoginFlags): Promise<void> {
  const contexts = readContexts();
  const address = given ?? flags.server;
  const name =
    flags.name ?? flags.context ?? (address ? normalizedServer(address).replace(/^\w+:\/\//, '') : contexts.current);
  if (!name) throw new Error('Name the server: synclog login SERVER.');
  const server = address ? normalizedServer(address) : contextNamed(contexts, name).server;
  const before = contexts.all.get(name);
  const authorities = flags.caFile
    ? readTextFile(flags.caFile)
    : before?.server === server
      ? before.authorities
      : undefined;
  if (!server.startsWith('https:') && !isLoopback(server))
    note(`Warning: ${server} is plain HTTP, so others on the network can read what is sent.`);

  const target = { server, authorities, token: '', tokenSource: 'this sign-in' };
  const token = await signIn(new Client(target), flags);
  const { username } = await new Client({ ...target, token }).call('whoami');
  await saveContexts({ current: name, all: readContexts().all.set(name, { server, token, authorities }) });
  print(`Signed in as ${username}. The current context is ${name}.`);
}

async function signIn(client: Client, flags: LoginFlags): Promise<string> {
  if (flags.device) return byDeviceCode(client);
  if (flags.sso) return byBrowser(client, flags);
  if (flags.username ?? flags.password ?? flags.passwordStdin) return byPassword(client, flags);
  const { provider, password } = await client.call('signInMethods');
  if (provider === null && !password)
    throw new Error('This server has no identity provider, and no account with a password.');
  return provider === null ? byPassword(client, flags) : byBrowser(client, flags);
}

/** The token is forgotten here even if the server cannot be told. */
export async function logout(given: string | undefined, flags: { context?: string }): Promise<void> {
  const contexts = readContexts();
  const name = given ?? flags.context ?? contexts.current;
  if (!name) throw new Error('There is no current context.');
  const { token, ...rest } = contextNamed(contexts, name);
  await saveContexts({ ...contexts, all: contexts.all.set(name, rest) });
  if (token) await new Client({ ...rest, token, tokenSource: `context ${name}` }).call('deleteSession');
  print(`Signed out of ${name}.`);
}

export async function context(name: string | undefined, flags: { delete?: true; output: Format }): Promise<void> {
  const contexts = readContexts();
  const { current, all } = contexts;
  if (name === undefined) {
    if (flags.delete) throw new Error('Name the context to delete.');
    const rows = [...all].map(([one, { server, token }]) => ({
      name: one,
      server,
      current: one === current,
      signedIn: token !== undefined,
    }));
    return present(flags.output, rows, () =>
      printTable(rows, {
        CURRENT: (row) => (row.current ? '*' : ''),
        NAME: (row) => row.name,
        SERVER: (row) => row.server,
        'SIGNED IN': (row) => (row.signedIn ? 'yes' : 'no'),
      }),
    );
  }
  contextNamed(contexts, name);
  if (flags.delete) all.delete(name);
  await saveContexts({ all, current: !flags.delete ? name : current === name ? undefined : current });
  print(flags.delete ? `Deleted context ${name}.` : `The current context is ${name}.`);
}
