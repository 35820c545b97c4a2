import type { ReadableStream } from 'node:stream/web';
import { GenerationError } from '../../domain/set/templating.js';
import { canonicalJson, isObject, type JsonObject, parseJson, valueAt } from '../../lib/json.js';
import { Budget } from '../sources/limits.js';
import { SourceError } from '../sources/source-error.js';

const ANSWER_BYTES = 16 * 2 ** 20;
const TIMEOUT_SECONDS = { usual: 30, most: 600 };

export interface PluginRequest {
  /** The name and the data of the plugin's ConfigMap. */
  name: string;
  settings: Record<string, string>;
  readSecret: (name: string, key: string) => Promise<string>;
  setName: string;
  parameters: JsonObject;
}

/** Nothing that the plugin says is quoted in an error, since it may repeat the token. */
export async function askPlugin({
  name,
  settings,
  readSecret,
  setName,
  parameters,
}: PluginRequest): Promise<JsonObject[]> {
  const fault = (message: string): GenerationError => new GenerationError(`the plugin of ConfigMap ${name} ${message}`);
  const url = URL.parse(`${settings.baseUrl?.trim().replace(/\/$/, '')}/api/v1/getparams.execute`);
  if (!url?.protocol.startsWith('http')) throw fault('needs a baseUrl that starts with http:// or https://');
  const [, secret = 'argocd-secret', key] = /^\$(?:([^:]+):)?(.+)$/.exec(settings.token?.trim() ?? '') ?? [];
  if (key === undefined) throw fault('needs a token of the form $key or $secret:key');
  const seconds = Number(settings.requestTimeout ?? 0) || TIMEOUT_SECONDS.usual;
  const token = (await readSecret(secret, key)).trim();

  const signal = AbortSignal.timeout(Math.ceil(Math.min(Math.abs(seconds), TIMEOUT_SECONDS.most) * 1000));
  let answer: unknown;
  try {
    const response = await fetch(url, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: canonicalJson({ applicationSetName: setName, input: { parameters } }),
      signal,
    });
    const text = await textOf(response, new Budget(ANSWER_BYTES, `the answer of the plugin ${name}`));
    if (!response.ok) throw fault(`answered HTTP ${response.status}`);
    answer = valueAt(parseJson(text), 'output', 'parameters');
  } catch (error) {
    if (error instanceof GenerationError || error instanceof SourceError) throw error;
    if (error instanceof SyntaxError) throw fault('did not answer with JSON');
    const { code = 'no answer' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
    throw fault(signal.aborted ? `did not answer within ${seconds} s` : `cannot be reached (${code})`);
  }
  // Go writes an empty list as null. A missing one is no answer, and must not read as "no Applications".
  if (answer === null) return [];
  if (!Array.isArray(answer) || !answer.every(isObject))
    throw fault('did not answer with a list of maps in output.parameters');
  return answer;
}

async function textOf({ body }: Response, budget: Budget): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of (body ?? []) as ReadableStream<Uint8Array>) {
    budget.charge(chunk.length);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
