import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformFileSync } from '@swc/core';
import { repositoryRoot } from '../../dev/paths.js';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';

/** Compiles a commit's server against this checkout's dependencies, once, and gives its `main.js`. It has no web page. */
export async function buildRelease(commit: string): Promise<string> {
  const folder = join(repositoryRoot, 'dist/releases', commit);
  const main = join(folder, 'dist/src/main.js');
  if (existsSync(main)) return main;

  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  const archive = [
    'archive',
    '--output',
    join(draft, 'source.tar'),
    commit,
    'src',
    'migrations',
    'k8s',
    'package.json',
  ];
  await runOrThrow(toolPath('git'), archive, { cwd: repositoryRoot });
  await runOrThrow('tar', ['-xf', 'source.tar'], { cwd: draft });
  for (const source of readdirSync(draft, { recursive: true, encoding: 'utf8' }).filter((one) => one.endsWith('.ts'))) {
    const output = join(draft, 'dist', source.replace(/\.ts$/, '.js'));
    mkdirSync(dirname(output), { recursive: true });
    const options = { swcrc: false, configFile: join(repositoryRoot, '.swcrc') };
    writeFileSync(output, transformFileSync(join(draft, source), options).code);
  }
  for (const used of ['src', 'migrations', 'source.tar']) rmSync(join(draft, used), { recursive: true });
  try {
    renameSync(draft, folder);
  } catch (error) {
    // Another test file may have been faster.
    if (!existsSync(main)) throw error;
    rmSync(draft, { recursive: true });
  }
  return main;
}
