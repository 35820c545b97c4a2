import type { Logger } from '../../../lib/logger.js';
import { Launcher } from '../launcher.js';
import { inheritedVariables, type Invocation, ProgramFailure, runProgram, startFailure } from '../program.js';
import { SourceError } from '../source-error.js';
import type { SandboxMode } from './sandbox-mode.js';
import { installedPaths, mountArguments, type Visibility } from './sandbox-mounts.js';

export interface SandboxOptions {
  mode: SandboxMode;
  /** More paths that every tool may read. */
  mounts: string[];
  /** Our keys, credentials and data, which may lie within a folder that tools see. */
  hidden: string[];
}

/** What one run may reach besides the programs: a folder to write in, and paths to read. */
export interface Reach extends Pick<Visibility, 'needed' | 'granted'> {
  scratch?: string;
}

/** The arguments that work on this system, or why there is no sandbox. */
type Support = { isolation: string[] } | { problem: string };

const NAMESPACES = ['user', 'pid', 'ipc', 'uts', 'cgroup-try'].map((name) => `--unshare-${name}`);
const ISOLATION = [...NAMESPACES, '--cap-drop', 'ALL', '--die-with-parent'];
/** These folders are held in memory, and no process is charged for them. */
const TEMPORARY = ['/tmp', '/dev/shm'].flatMap((path) => ['--size', String(128 * 1024 * 1024), '--tmpfs', path]);
const PROBE_TIMEOUT_MS = 60_000;

/** Runs tools under bubblewrap, where they see their scratch folder and the installed programs, and no other process. */
export class Sandbox {
  private support: Promise<Support> | undefined;
  private readonly launcher: Launcher;

  constructor(
    private readonly options: SandboxOptions,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {
    this.launcher = new Launcher(signal);
  }

  /** Why tools run without a sandbox, or null if they have one. */
  async problem(): Promise<string | null> {
    const support = await this.supported();
    return 'problem' in support ? support.problem : null;
  }

  async run(invocation: Invocation, reach: Reach): Promise<Buffer> {
    const support = await this.supported();
    if ('problem' in support) {
      if (this.options.mode !== 'required') return this.launcher.run(invocation);
      throw new SourceError(`${invocation.title} cannot start: --render-sandbox is required, and there is none`);
    }
    try {
      return await this.launcher.run(await this.wrap(invocation, reach, support.isolation));
    } catch (error) {
      // A tool that never ran has not failed: a discovery command's failure would be taken for a no.
      const refusal = error instanceof ProgramFailure && /^bwrap: (.*)$/.exec(error.output ?? '')?.[1];
      if (!refusal) throw error;
      if (/^execvp .*: No such file/.test(refusal)) throw startFailure(invocation, 'ENOENT');
      this.logger.warn({ refusal }, 'Could not start a tool in the sandbox');
      throw new SourceError(`${invocation.title} cannot start in the sandbox; the server's output says why`);
    }
  }

  private async wrap(invocation: Invocation, reach: Reach, isolation: string[]): Promise<Invocation> {
    const { command, cwd = '/', env } = invocation;
    const { args: mounts, covers } = await mountArguments({
      installed: await installedPaths(command, env.PATH),
      needed: reach.needed,
      granted: [...this.options.mounts, ...reach.granted],
      hidden: this.options.hidden,
    });
    const args = [
      ...[...isolation, '--dev', '/dev', ...TEMPORARY, ...mounts],
      ...(reach.scratch ? ['--bind', reach.scratch, reach.scratch] : []),
      ...[...covers, '/dev', '/'].flatMap((path) => ['--remount-ro', path]),
      ...['--chdir', cwd, '--', command, ...invocation.args],
    ];
    // With a relative folder on PATH, a `bwrap` in the checkout would otherwise be the one that runs.
    return { ...invocation, command: 'bwrap', args, cwd: '/' };
  }

  private supported(): Promise<Support> {
    return (this.support ??= this.probe());
  }

  private async probe(): Promise<Support> {
    if (this.options.mode === 'off') return { problem: '--render-sandbox is off' };
    if (process.platform !== 'linux') return { problem: 'bubblewrap needs Linux' };
    const trial: Invocation = {
      command: 'bwrap',
      args: ['--version'],
      title: 'bwrap',
      env: inheritedVariables(['PATH']),
      timeoutMs: PROBE_TIMEOUT_MS,
      maxOutputBytes: 1024,
      signal: this.signal,
    };
    let problem = '';
    // A container that masks parts of its /proc may mount no other. Helm and Kustomize do without one.
    for (const isolation of [[...ISOLATION, '--proc', '/proc'], ISOLATION]) {
      try {
        await runProgram(await this.wrap(trial, { needed: [], granted: [] }, isolation));
        return { isolation };
      } catch (error) {
        if (!(error instanceof SourceError)) throw error;
        problem = error.output?.split('\n')[0] || error.message;
      }
    }
    return { problem };
  }
}
