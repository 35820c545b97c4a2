import { loadJq } from 'jq-wasm';
import { serveCalls } from '../../../lib/worker-thread.js';
import type { JqRequest } from './jq-paths.js';

const COMPILE_ERROR = 3;

let jq = await loadJq();

serveCalls(async ({ program, input }: JqRequest): Promise<string> => {
  let result;
  try {
    result = jq.raw(input, program, ['-c']);
  } catch {
    // jq aborts when its memory is used up, and cannot run again.
    jq = await loadJq();
    throw new Error('ran out of memory');
  }
  if (result.exitCode === COMPILE_ERROR) throw new Error('does not compile');
  // What jq writes to stderr may quote the object, which may be a Secret.
  if (result.exitCode !== 0) throw new Error('stopped before its end');
  return result.stdout;
});
