import { deserialize, serialize } from 'node:v8';
import pLimit from 'p-limit';
import { nodeArguments } from '../../lib/node-arguments.js';
import { packageFile } from '../../lib/package-root.js';
import { formatBytes, LIMITS } from './limits.js';
import { type JobAnswer, type JobInput, type JobName, type JobResult, PARSER_JOBS } from './parser-jobs.js';
import { ProgramFailure, runProgram } from './program.js';
import { SourceError } from './source-error.js';

const NODE_ARGUMENTS = [
  `--max-old-space-size=${LIMITS.parserHeapBytes / 2 ** 20}`,
  ...nodeArguments(new URL('./parser-process.js', import.meta.url)),
];

/**
 * Parses small input at once, and large input in a process with a capped heap. Unlike a thread, a process cannot take
 * us with it when it runs out of memory, and gives all of its memory back.
 */
export class Parser {
  private readonly inTurn = pLimit(2);

  constructor(private readonly signal: AbortSignal) {}

  async parse<Name extends JobName>(name: Name, files: JobInput): Promise<JobResult<Name>> {
    const bytes = files.reduce((sum, file) => sum + file.bytes.length, 0);
    if (bytes <= LIMITS.inlineParseBytes) return PARSER_JOBS[name](files) as JobResult<Name>;
    const largest = files.reduce((a, b) => (b.bytes.length > a.bytes.length ? b : a)).name;
    const title = `reading ${largest}${files.length > 1 ? ' and the files beside it' : ''}`;
    const answer = deserialize(await this.inTurn(() => this.run(title, serialize([name, files])))) as JobAnswer<Name>;
    if ('refusal' in answer) throw new SourceError(answer.refusal);
    return answer.result;
  }

  private async run(title: string, input: Buffer): Promise<Buffer> {
    try {
      return await runProgram({
        command: process.execPath,
        args: NODE_ARGUMENTS,
        title,
        env: {},
        cwd: packageFile(),
        input,
        timeoutMs: LIMITS.parserTimeoutMs,
        maxOutputBytes: 2 * LIMITS.manifestBytes,
        signal: this.signal,
      });
    } catch (error) {
      if (!(error instanceof ProgramFailure && error.output?.includes('out of memory'))) throw error;
      throw new SourceError(`${title} needs more memory than the limit of ${formatBytes(LIMITS.parserHeapBytes)}`);
    }
  }
}
