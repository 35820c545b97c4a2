import { expect, it } from '@jest/globals';
import pg from 'pg';
import { serverBackend } from '../../src/infra/log/backend.js';
import { createLogger } from '../../src/lib/logger.js';

function tlsFor(query: string) {
  const { pool } = serverBackend(`postgres://dana:p%2Fw@db.invalid/synclog?${query}`, createLogger('silent'));
  const { ssl, password } = new pg.Client(pool) as any;
  expect(password).toBe('p/w');
  return !ssl ? 'none' : ssl.rejectUnauthorized === false ? 'encrypted' : ssl.checkServerIdentity ? 'signed' : 'named';
}

const root = `sslrootcert=${new URL(import.meta.url).pathname}`;

it.each([
  ['sslmode=disable', 'none'],
  ['sslmode=require', 'encrypted'],
  ['sslmode=no-verify', 'encrypted'],
  [`sslmode=require&${root}`, 'signed'],
  [`sslmode=verify-ca&${root}`, 'signed'],
  ['sslmode=verify-full', 'named'],
])('takes %s as libpq does', (query, expected) => {
  expect(tlsFor(query)).toBe(expected);
});
