import { TokenOwner } from '../../domain/events/access.js';
import { connect } from '../client/client.js';
import { dateTime, present } from '../output/format.js';
import { printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';
import type { OutputFlags } from './applications.js';

export interface TokenFlags extends OutputFlags {
  id?: string;
  expiresIn?: number;
  description?: string;
}

/** `ACCOUNT`, or `PROJECT/ROLE`. */
function ownerNamed(text: string): TokenOwner {
  const [project = '', role, more] = text.split('/');
  if (more !== undefined) throw new Error(`"${text}" is neither ACCOUNT nor PROJECT/ROLE.`);
  return role === undefined ? { account: text } : { project, role };
}

/** The token alone goes to standard output, for a script to take. */
export async function create(name: string, flags: TokenFlags): Promise<void> {
  const [params, client] = [ownerNamed(name), await connect(flags)];
  const body = { id: flags.id, description: flags.description, expiresIn: Math.ceil((flags.expiresIn ?? 0) / 1000) };
  const made = await ('account' in params
    ? client.call('createAccountToken', { params, body })
    : client.call('createRoleToken', { params, body }));
  await present(flags.output, made, ({ id, token }) => {
    note(`Made token ${id}. It cannot be shown again.`);
    print(token);
  });
}

export async function list(name: string | undefined, flags: TokenFlags): Promise<void> {
  const [params, client] = [name === undefined ? undefined : ownerNamed(name), await connect(flags)];
  const owners =
    params && 'role' in params
      ? [{ name, tokens: (await client.call('listRoleTokens', { params })).items }]
      : (await client.call('listAccounts')).items.filter((account) => !params || account.name === name);
  if (params && owners.length === 0) throw new Error(`account ${name} not found`);
  const rows = owners.flatMap((owner) => owner.tokens.map((token) => ({ owner: owner.name, ...token })));
  const time = (seconds: number): string => dateTime(new Date(seconds * 1000).toISOString());
  await present(flags.output, rows, () =>
    printTable(rows, {
      OWNER: (row) => row.owner,
      ID: (row) => row.id,
      ISSUED: (row) => time(row.issuedAt),
      EXPIRES: (row) => (row.expiresAt ? time(row.expiresAt) : 'never'),
    }),
  );
}

export async function revoke(name: string, id: string, flags: TokenFlags): Promise<void> {
  const [owner, client] = [ownerNamed(name), await connect(flags)];
  if ('account' in owner) await client.call('revokeAccountToken', { params: { ...owner, id } });
  else await client.call('revokeRoleToken', { params: { ...owner, iat: 0 }, query: { id } });
  print(`Revoked token ${id}.`);
}
