// The network and the files as synclog itself has them. No Secret's proxy or `insecure` has a say here.
import { isLoopback } from '../../lib/loopback.js';
import { readFile } from 'node:fs/promises';
import { type Send, type TokenAnswer, TokenError, type TokenRequest } from './token.js';

const TIMEOUT_MS = 15_000;
const ANSWER_BYTES = 2 ** 20;

/** Through the proxy of our environment. */
export const sendToCloud: Send = (request) => send(request, true);

/** A metadata service is on the node, where no proxy reaches. */
export const sendToMetadata: Send = (request) => send(request, false);

async function send({ url, ...options }: TokenRequest, mayUseProxy: boolean): Promise<TokenAnswer> {
  const [{ request }, { createDispatcher }] = await Promise.all([import('undici'), import('../../lib/dispatcher.js')]);
  const direct = !mayUseProxy || isLoopback(URL.parse(url)?.hostname ?? '');
  const dispatcher = createDispatcher({ direct, tls: { rejectUnauthorized: true }, maxResponseSize: ANSWER_BYTES });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const { statusCode, body } = await request(url, { ...options, dispatcher, signal });
    return { status: statusCode, text: await body.text() };
  } catch (error) {
    const cause = signal.aborted ? 'timed out' : ((error as NodeJS.ErrnoException).code ?? 'no answer');
    throw new TokenError(`the request to ${URL.parse(url)?.host ?? 'a URL that is not valid'} failed (${cause})`);
  } finally {
    await dispatcher.destroy();
  }
}

/** Read anew for each token, since the kubelet replaces such files. */
export async function readCredentialFile(path: string, namedBy: string): Promise<string> {
  try {
    return (await readFile(path, 'utf8')).trim();
  } catch (error) {
    throw new TokenError(`the file of ${namedBy} cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}
