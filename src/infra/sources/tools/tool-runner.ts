import { mkdir } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { CacheFolder } from '../cache-folder.js';
import type { Remote } from '../credentials.js';
import { KeyedLimit } from '../../../lib/keyed-limit.js';
import { LIMITS } from '../limits.js';
import { networkVariables } from '../network-variables.js';
import { inheritedVariables, type Invocation, ProgramFailure, runProgram } from '../program.js';
import { SourceError } from '../source-error.js';
import type { FileSet } from '../tree/file-set.js';
import { toolFailure } from './tool-failure.js';

export interface ToolRunnerOptions {
  renderTimeoutMs: number;
  passEnv: string[];
}

export interface ToolCall extends Pick<Invocation, 'command' | 'args' | 'title' | 'replacements'> {
  /** Relative to the scratch folder. */
  cwd: string;
  env?: Record<string, string>;
}

export type RunTool = (call: ToolCall) => Promise<Buffer>;

const RENDERS_PER_REPOSITORY = Math.max(4, availableParallelism());
/** Shorter values, such as `true` or a region, are no secrets, and hiding them would garble a message. */
const SHORTEST_HIDDEN_VALUE = 12;

/** Runs tools, each render in a scratch folder of its own. One repository never takes all of the places. */
export class ToolRunner {
  private readonly places = pLimit(3 * RENDERS_PER_REPOSITORY);
  private readonly perRepository = new KeyedLimit(RENDERS_PER_REPOSITORY);

  constructor(
    readonly options: ToolRunnerOptions,
    private readonly cache: CacheFolder,
    private readonly signal: AbortSignal,
  ) {}

  withFiles<T>(remote: Remote, files: FileSet, use: (run: RunTool) => Promise<T>): Promise<T> {
    return this.perRepository.run(remote.url, () =>
      this.places(async () => {
        this.signal.throwIfAborted();
        const scratch = await this.cache.create('render');
        try {
          await write(files, scratch);
          return await use((call) => this.run(scratch, call));
        } catch (error) {
          throw error instanceof ProgramFailure ? await toolFailure(error, scratch, files.paths()) : error;
        } finally {
          await this.cache.remove(scratch);
        }
      }),
    );
  }

  private run(scratch: string, call: ToolCall): Promise<Buffer> {
    const passed = inheritedVariables(this.options.passEnv);
    const hidden = Object.entries(passed).filter(([, value]) => value.length >= SHORTEST_HIDDEN_VALUE);
    return runProgram({
      ...call,
      cwd: join(scratch, call.cwd),
      env: {
        ...inheritedVariables(['PATH']),
        ...networkVariables(),
        HOME: join(scratch, 'home'),
        TMPDIR: join(scratch, 'tmp'),
        GIT_TERMINAL_PROMPT: '0',
        ...passed,
        ...call.env,
      },
      timeoutMs: this.options.renderTimeoutMs,
      maxOutputBytes: LIMITS.manifestBytes,
      signal: this.signal,
      replacements: [
        ...(call.replacements ?? []),
        [`${scratch}/`, ''],
        [scratch, '.'],
        ...hidden.map(([name, value]): [string, string] => [value, `$${name}`]),
      ],
    });
  }
}

async function write(files: FileSet, scratch: string): Promise<void> {
  try {
    await Promise.all(['home', 'tmp'].map((name) => mkdir(join(scratch, name))));
    await files.writeTo(scratch);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new SourceError(`the files of the source cannot be written to the cache folder (${code})`) : error;
  }
}
