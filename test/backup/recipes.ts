import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from '@jest/globals';
import { repositoryRoot } from '../../dev/paths.js';
import { run, temporaryFolder } from '../../dev/processes.js';
import { pathWithTools, toolPath } from '../../dev/tools.js';
import type { Stage } from '../support/stage.js';

const page = readFileSync(join(repositoryRoot, 'docs/backup.md'), 'utf8');

/** Runs the blocks of docs/backup.md in one folder, as someone with synclog on their PATH would. */
export class Recipes {
  readonly folder = temporaryFolder('recipes');

  constructor(private readonly stage: Stage) {
    for (const tool of ['kubectl', 'pg_dump'] as const) toolPath(tool);
    const script = '#!/bin/sh\nexec "$NODE" "$MAIN" "$@"\n';
    writeFileSync(join(this.folder, 'synclog'), script, { mode: 0o755 });
  }

  /** The `index`th block under a heading. Gives all that it printed. */
  async run(heading: string, index: number, variables: Record<string, string | undefined> = {}): Promise<string> {
    const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
    const block = [...section!.matchAll(/```sh\n(.*?)```/gs)][index]![1]!;
    const { folder, stage } = this;
    const env = {
      PATH: folder + delimiter + pathWithTools(),
      HOME: folder,
      NODE: process.execPath,
      MAIN: process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js'),
      KUBECONFIG: stage.cluster.kubeconfigFor(await stage.api.serviceAccountToken(stage.namespace, 'synclog')),
      NAMESPACE: stage.namespace,
      SYNCLOG_SERVER: stage.synclog.url,
      SYNCLOG_TOKEN: stage.synclog.token,
      ...variables,
    };
    const { code, stdout, stderr } = await run('bash', ['-euo', 'pipefail', '-c', block], { cwd: folder, env });
    expect({ block, code, stderr }).toEqual({ block, code: 0, stderr });
    return stdout + stderr;
  }
}
