import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import pLimit from 'p-limit';
import type { CacheFolder } from '../cache-folder.js';
import type { Remote } from '../credentials.js';
import { KeyedLimit } from '../../../lib/keyed-limit.js';
import { LIMITS } from '../limits.js';
import { networkVariables } from '../network-variables.js';
import { inheritedVariables, type Invocation, ProgramFailure } from '../program.js';
import { SourceError } from '../source-error.js';
import type { FileSet } from '../tree/file-set.js';
import { LimitFailures } from './limit-failures.js';
import type { Sandbox } from './sandbox.js';
import { toolFailure } from './tool-failure.js';

export interface ToolRunnerOptions {
  renderTimeoutMs: number;
  renderMemoryBytes: number;
  passEnv: string[];
  pluginsDir?: string;
}

export interface ToolCall extends Pick<Invocation, 'command' | 'args' | 'title' | 'replacements'> {
  /** Relative to the scratch folder. */
  cwd: string;
  env?: Record<string, string>;
  /** Paths of ours that it may read in the sandbox. Never one that a source names. */
  mounts?: string[];
}

export type RunTool = (call: ToolCall) => Promise<Buffer>;

const RENDERS_PER_REPOSITORY = Math.max(4, availableParallelism());
/** Shorter values, such as `true` or a region, are no secrets, and hiding them would garble a message. */
const SHORTEST_HIDDEN_VALUE = 12;
/** Go knows nothing of our limit, so it is told to collect its garbage at this share of it. */
const GO_MEMORY_SHARE = 0.75;
/** Below that share it need seldom collect: by default, Helm spends over a quarter of a short run on collecting. */
const GO_GARBAGE_PERCENT = 400;

/** Runs tools, each render in a scratch folder of its own. One repository never takes all of the places. */
export class ToolRunner {
  readonly limitFailures: LimitFailures;
  runs = 0;
  private readonly places = pLimit(3 * RENDERS_PER_REPOSITORY);
  private readonly perRepository = new KeyedLimit(RENDERS_PER_REPOSITORY);

  constructor(
    readonly options: ToolRunnerOptions,
    private readonly cache: CacheFolder,
    private readonly sandbox: Sandbox,
    private readonly signal: AbortSignal,
  ) {
    this.limitFailures = new LimitFailures(options.renderTimeoutMs);
  }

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

  private run(scratch: string, { mounts = [], ...call }: ToolCall): Promise<Buffer> {
    this.runs++;
    const network = networkVariables();
    const passed = inheritedVariables(this.options.passEnv);
    const hidden = Object.entries(passed).filter(([, value]) => value.length >= SHORTEST_HIDDEN_VALUE);
    const invocation: Invocation = {
      ...call,
      cwd: join(scratch, call.cwd),
      env: {
        ...inheritedVariables(['PATH']),
        ...network,
        HOME: join(scratch, 'home'),
        TMPDIR: join(scratch, 'tmp'),
        GIT_TERMINAL_PROMPT: '0',
        GOMEMLIMIT: String(Math.round(this.options.renderMemoryBytes * GO_MEMORY_SHARE)),
        GOGC: String(GO_GARBAGE_PERCENT),
        ...passed,
        ...call.env,
      },
      timeoutMs: this.options.renderTimeoutMs,
      maxOutputBytes: LIMITS.manifestBytes,
      maxMemoryBytes: this.options.renderMemoryBytes,
      signal: this.signal,
      replacements: [
        ...(call.replacements ?? []),
        [`${scratch}/`, ''],
        [scratch, '.'],
        ...hidden.map(([name, value]): [string, string] => [value, `$${name}`]),
      ],
    };
    return this.sandbox.run(invocation, { scratch, needed: pathsIn({ ...network, ...passed }), granted: mounts });
  }
}

/** A variable such as SSL_CERT_FILE or SOPS_AGE_KEY_FILE is of no use without the file that it names. */
function pathsIn(variables: Record<string, string>): string[] {
  return Object.values(variables).flatMap((value) => (isAbsolute(value) ? value.split(delimiter) : []));
}

async function write(files: FileSet, scratch: string): Promise<void> {
  try {
    for (const name of ['home', 'tmp']) mkdirSync(join(scratch, name));
    await files.writeTo(scratch);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw code ? new SourceError(`the files of the source cannot be written to the cache folder (${code})`) : error;
  }
}
