import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import { toolPath } from './tools.js';

/** Path to content. Null deletes the file or folder. */
export type FileChanges = Record<string, string | Buffer | null>;

/** Free of the user's own Git settings, and of the GIT_DIR of a hook that runs the tests. */
export function gitEnvironment(): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_NAME: 'Dana Developer',
    GIT_AUTHOR_EMAIL: 'dana@example.com',
    GIT_COMMITTER_NAME: 'Dana Developer',
    GIT_COMMITTER_EMAIL: 'dana@example.com',
  };
}

/** A work tree on the branch `main`. The server serves it in place, so a commit needs no push. */
export class GitRepository {
  constructor(
    readonly url: string,
    readonly dir: string,
  ) {
    mkdirSync(dir, { recursive: true });
    this.git('init', '--initial-branch=main');
  }

  /** Commits the changes, with whatever else is in `dir`, and gives the commit's SHA. */
  commit(files: FileChanges, message = 'Change the manifests'): string {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.dir, path);
      if (content === null) {
        rmSync(file, { recursive: true });
      } else {
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, content);
      }
    }
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', message);
    return this.git('rev-parse', 'HEAD');
  }

  /** Runs git in the work tree, and gives its trimmed output. */
  git(...args: string[]): string {
    const options = { cwd: this.dir, env: gitEnvironment(), encoding: 'utf8', stdio: 'pipe' } as const;
    return execFileSync(toolPath('git'), args, options).trim();
  }
}
