import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { query } from '../../dev/postgres.js';
import { repositoryRoot } from '../../dev/paths.js';

/** Roles belong to the whole server, so each database's are named after it. All have the superuser's password. */
function urlOf(superuserUrl: string, role: string): URL {
  const url = new URL(superuserUrl);
  url.username = role.replace('synclog', url.pathname.slice(1));
  return url;
}

/** Gives the database to a role that is no superuser, as a usual installation has it. */
export async function ordinaryOwner(superuserUrl: string): Promise<string> {
  const { href, username, password } = urlOf(superuserUrl, 'synclog');
  await query(superuserUrl, `CREATE ROLE ${username} LOGIN PASSWORD ${pg.escapeLiteral(password)}`);
  await query(superuserUrl, `ALTER DATABASE ${username} OWNER TO ${username}`);
  return href;
}

/** Takes all from the role of `ordinaryOwner`, by the manual's own statements. Gives the new owner's URL. */
export async function separateOwner(superuserUrl: string): Promise<string> {
  const manual = readFileSync(join(repositoryRoot, 'docs/installing.md'), 'utf8');
  const [, sql] = /## A role that owns nothing.*?```sql(.*?)```/s.exec(manual)!;
  const { href, password, pathname } = urlOf(superuserUrl, 'synclog_owner');
  await query(superuserUrl, sql.replaceAll('synclog', pathname.slice(1)).replace('…', password));
  return href;
}
