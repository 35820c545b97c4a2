import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { styleText } from 'node:util';
import { gitEnvironment } from '../git-repository.js';
import { repositoryRoot } from '../paths.js';
import { temporaryFolder } from '../processes.js';
import { toolPath } from '../tools.js';
import type { Playground } from './playground.js';

type Style = Parameters<typeof styleText>[0];
type Program = 'synclog' | 'kubectl' | 'git';

function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export const heading = (text: string): void => console.log(`\n${paint(['bold', 'cyan'], text)}`);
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
  async type([program, ...args]: [Program, ...string[]], { exitCode = 0, offline = false } = {}): Promise<void> {
    const line = commandLine([program, ...args]);
    console.log(`\n${paint('bold', `$ ${line}`)}`);
    const [command, ...firstArgs] = this.programs[program];
    const { TERM, NO_COLOR, TZ } = process.env;
    const env = { ...gitEnvironment(), TERM, NO_COLOR, TZ, HOME: this.home, ...(!offline && this.connection) };
    const child = spawn(command, [...firstArgs, ...args], {
      cwd: this.folder,
      env,
      stdio: ['ignore', 1, 1],
      timeout: 120_000,
    });
    const [code, signal] = await once(child, 'exit');
    if (code !== exitCode) throw new Error(`${line} ended with ${code ?? signal}, not ${exitCode}`);
  }
}
