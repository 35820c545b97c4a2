import { generateKeyPairSync, type KeyObject, randomUUID, verify } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import type { ServerOptions } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, jest } from '@jest/globals';
import { temporaryFolder } from '../../dev/processes.js';
import { serve } from '../sources/fixtures.js';

const folder = temporaryFolder('cloud');
const original = { ...process.env };

/** Leaves nothing by which a default chain could find the machine's own credentials, or a real endpoint. */
export function useEnvironment(endpoints: Record<string, string>) {
  beforeEach(() => {
    for (const name of Object.keys(process.env))
      if (/^(AWS|AZURE|AAD|GOOGLE|GCE)_|_proxy$/i.test(name)) delete process.env[name];
    const none = join(folder, 'none');
    const files = { AWS_CONFIG_FILE: none, AWS_SHARED_CREDENTIALS_FILE: none };
    Object.assign(process.env, { AWS_EC2_METADATA_DISABLED: 'true', ...files, ...endpoints });
  });
  afterEach(() => {
    jest.useRealTimers();
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, original);
  });
}

/** For synclog and the stand-ins alike. */
export function passMinutes(minutes: number) {
  const timers = [
    'setTimeout',
    'clearTimeout',
    'setInterval',
    'clearInterval',
    'setImmediate',
    'clearImmediate',
  ] as const;
  const doNotFake = [...timers, 'nextTick', 'queueMicrotask', 'performance', 'hrtime'] as const;
  jest.useFakeTimers({ now: Date.now() + minutes * 60_000, doNotFake: [...doNotFake] });
}

export function fileWith(content: string | object) {
  const path = join(folder, randomUUID());
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

export function rsaKeys() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  return { publicKey, pem: privateKey.export({ type: 'pkcs1', format: 'pem' }) as string };
}

/** The claims of a JWT that this key signed, and that holds now. */
export function claimsOf(jwt: string, key: KeyObject) {
  const [header = '', payload = '', signature = ''] = jwt.split('.');
  if (!verify('sha256', Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, 'base64url')))
    return undefined;
  const [{ alg }, claims] = [header, payload].map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
  return alg === 'RS256' && claims.iat <= Date.now() / 1000 && claims.exp > Date.now() / 1000 ? claims : undefined;
}

/** The tokens that a stand-in has given out, and to whom. */
export class Issued {
  readonly all = new Map<string, { to: string; untilMs: number }>();

  add(to: string, seconds: number, token = `token-${randomUUID()}`) {
    this.all.set(token, { to, untilMs: Date.now() + seconds * 1000 });
    return token;
  }

  holder(token = '') {
    const found = this.all.get(token.replace(/^Bearer /, ''));
    return found && found.untilMs > Date.now() ? found.to : undefined;
  }
}

export interface Asked {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
  form: Record<string, string>;
}

export type Reply = [status: number, body?: unknown, headers?: Record<string, string>];

export function standIn(answer: (asked: Asked) => Reply | Promise<Reply>, tls?: ServerOptions) {
  return serve(async (request, response) => {
    const { method = '', headers } = request;
    const body = await text(request);
    const url = new URL(request.url ?? '', `${tls ? 'https' : 'http'}://${headers.host}`);
    const isForm = headers['content-type']?.startsWith('application/x-www-form-urlencoded');
    const form = isForm ? Object.fromEntries(new URLSearchParams(body)) : {};
    const [status, content = '', more] = await answer({ method, url, headers, body, form });
    response.writeHead(status, more).end(typeof content === 'string' ? content : JSON.stringify(content));
  }, tls);
}
