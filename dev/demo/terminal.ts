import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { styleText } from 'node:util';
import { gitEnvironment } from '../git-repository.js';
import { repositoryRoot } from '../paths.js';
import { temporaryFolder } from '../processes.js';
import { toolPath } from '../tools.js';
import type { Playground } from './playground.js';

type Style = Parameters<typeof styleText>[0];
type Program = 'synclog' | 'kubectl' | 'git';

interface TypeOptions {
  exitCode?: number;
  /** Without the server's address, its token and the kubeconfig. */
  offline?: boolean;
  /** Its rows are cut at the edge of the terminal. */
  wide?: boolean;
  /** Only so many of the last rows, cut likewise. */
  tail?: number;
}

function cutToFit(line: string): string {
  const width = process.stdout.columns || 120;
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

function paint(style: Style, words: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, words) : words;
}

export const heading = (title: string): void => console.log(`\n${paint(['bold', 'cyan'], title)}`);
export const say = (...lines: string[]): void => console.log(paint('cyan', lines.join('\n')));

/** As a POSIX shell reads it. */
export function commandLine(words: string[]): string {
  return words.map((word) => (/^[\w./:=,@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ');
}

/** A visitor's terminal in the demo's repository. It knows the demo's cluster and server, and none of their own. */
export class Terminal {
  readonly home = temporaryFolder('demo');
  readonly programs: Record<Program, [string, ...string[]]> = {
    synclog: [process.execPath, process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js')],
    kubectl: [toolPath('kubectl')],
    git: [toolPath('git'), '--no-pager'],
  };
  readonly connection: Record<string, string>;
  readonly folder: string;

  constructor({ cluster, repository, synclog }: Playground) {
    this.folder = repository.dir;
    this.connection = {
      KUBECONFIG: cluster.kubeconfig,
      KUBECACHEDIR: join(this.home, 'kubectl-cache'),
      SYNCLOG_SERVER: synclog.url,
      SYNCLOG_TOKEN: synclog.token,
    };
  }

  /** Shows a command and runs it. Any exit code but the expected one ends the demo. */
  async type([program, ...args]: [Program, ...string[]], options: TypeOptions = {}): Promise<void> {
    const { exitCode = 0, offline, tail, wide = tail !== undefined } = options;
    const line = commandLine([program, ...args]) + (tail ? ` | tail -n ${tail}` : '');
    console.log(`\n${paint('bold', `$ ${line}`)}`);
    const [command, ...firstArgs] = this.programs[program];
    const { TERM, NO_COLOR, TZ } = process.env;
    const child = spawn(command, [...firstArgs, ...args], {
      cwd: this.folder,
      env: { ...gitEnvironment(), TERM, NO_COLOR, TZ, HOME: this.home, ...(!offline && this.connection) },
      stdio: ['ignore', wide ? 'pipe' : process.stdout, process.stdout],
      timeout: 120_000,
    });
    const [[code, signal], output] = await Promise.all([once(child, 'exit'), child.stdout && text(child.stdout)]);
    if (output)
      console.log(
        output
          .trimEnd()
          .split('\n')
          .slice(-(tail ?? 0))
          .map(cutToFit)
          .join('\n'),
      );
    if (code !== exitCode) throw new Error(`${line} ended with ${code ?? signal}, not ${exitCode}`);
  }
}
