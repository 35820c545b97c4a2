import { canonicalJson, isObject, listAt, type Json } from '../../../lib/json.js';
import { ScriptThreads } from '../../../lib/script-threads.js';
import { ThreadCallError, ThreadTimeoutError } from '../../../lib/worker-thread.js';
import { childAt, fromEitherEnd, type Path, type Step } from './selection.js';

export interface JqRequest {
  program: string;
  input: string;
}

const MAX_SHOWN_LENGTH = 200;

export class JqExpressionError extends Error {
  constructor(expression: string, fault: string) {
    super(`ignoreDifferences: the jq expression ${JSON.stringify(expression.slice(0, MAX_SHOWN_LENGTH))} ${fault}`);
  }
}

/** Only paths come back from jq, never values, so that it cannot round an integer. */
export class JqPaths {
  private readonly threads = new ScriptThreads<JqRequest, string>(new URL('./jq.worker.js', import.meta.url));

  /** What `del(expression)` would remove from a document. An error at run time selects nothing, as in Argo CD. */
  async select(expression: string, document: Json): Promise<Path[]> {
    // The line break ends a comment in the expression.
    const request = { program: `try [path(${expression}\n)] catch []`, input: canonicalJson(document) };
    try {
      const output = await this.threads.run(expression, request);
      return listAt(JSON.parse(output)).flatMap((path) => (Array.isArray(path) ? resolve(path, document) : []));
    } catch (error) {
      if (error instanceof SyntaxError) throw new JqExpressionError(expression, 'is not a path expression');
      if (!(error instanceof ThreadTimeoutError || error instanceof ThreadCallError)) throw error;
      throw new JqExpressionError(expression, error.message);
    }
  }

  close(): Promise<void> {
    return this.threads.close();
  }
}

/** jq's paths may count from the end of a list, or hold a slice of it, which a further step then indexes. */
function resolve(jqPath: Json[], document: Json): Path[] {
  const path: Path = [];
  let value: Json | undefined = document;
  let slice: number[] | undefined;
  for (const part of jqPath) {
    const list: Json[] = Array.isArray(value) ? value : [];
    if (isObject(part)) {
      slice = (slice ?? [...list.keys()]).slice(Number(part.start ?? 0), Number(part.end ?? Infinity));
      continue;
    }
    const index = slice ? slice.at(Number(part)) : fromEitherEnd(Number(part), list);
    const step: Step | undefined = typeof part === 'string' ? part : index;
    if (step === undefined) return [];
    path.push(step);
    value = childAt(value, step);
    slice = undefined;
  }
  return slice ? slice.map((index) => [...path, index]) : [path];
}
