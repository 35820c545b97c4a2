import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import type { Application } from '../contract/applications.js';
import { LIMITS } from '../contract/common.js';
import { textAt } from '../lib/json.js';
import { sourcesIn } from './output/application.js';

const MOST_FILES = 20_000;
/** Base64 takes four bytes for three, and the paths need room too. */
const MOST_BYTES = Math.floor(LIMITS.uploadBytes * 0.7);

/** The files that stand in for the folder of the application's first source, less those that Git ignores. */
export function readLocalFiles(application: Application, local: string): { path: string; content: string }[] {
  if (!statSync(local, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`--local: ${local} is not a folder.`);
  const given = realpathSync(local);
  const checkout = git(given, 'rev-parse', '--show-toplevel')?.trim() ?? given;
  const folder = sourceFolder(given, textAt(sourcesIn(application)[0], 'path') ?? '');
  const files = [...filesUnder(folder, '', checkout, [])];
  // Without files, the diff would show every resource as pruned.
  if (files.length === 0) throw new Error(`--local: ${folder} holds no files.`);
  checkSize(files.map(({ file }) => file));
  return files.map(({ path, file }) => ({ path, content: readFileSync(file, 'base64') }));
}

/** `given` is that folder itself, as in Argo CD, or a checkout that has it at `path`. */
function sourceFolder(given: string, path: string): string {
  const inside = join(given, path).replace(/[\\/]$/, '');
  const isItself = given.endsWith(inside.slice(given.length));
  return !isItself && isInside(given, inside) && existsSync(inside) ? inside : given;
}

/** Links are followed, but never out of the checkout. */
function* filesUnder(
  folder: string,
  prefix: string,
  checkout: string,
  parents: string[],
): Generator<{ path: string; file: string }> {
  for (const name of namesIn(folder)) {
    const entry = join(folder, name);
    if (!existsSync(entry)) continue;
    const [path, file] = [posix.join(prefix, name), realpathSync(entry)];
    const stats = statSync(file);
    const above = [...parents, folder];
    if (!isInside(checkout, file)) throw new Error(`--local: ${entry} links outside ${checkout}.`);
    if (stats.isFile()) yield { path, file };
    if (stats.isDirectory() && !above.includes(file)) yield* filesUnder(file, path, checkout, above);
  }
}

/** Git lists nothing outside a checkout, or in a folder that it ignores. */
function namesIn(folder: string): string[] {
  const listed = git(folder, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  const names = listed ? listed.split('\0') : [...walk(folder, '')];
  // A data directory holds keys and a token.
  return names.filter((name) => name !== '' && !name.split('/').includes('.synclog'));
}

function* walk(folder: string, path: string): Generator<string> {
  for (const entry of readdirSync(join(folder, path), { withFileTypes: true })) {
    if (entry.name === '.git') continue;
    if (entry.isDirectory()) yield* walk(folder, posix.join(path, entry.name));
    else yield posix.join(path, entry.name);
  }
}

function git(cwd: string, ...args: string[]): string | undefined {
  try {
    return execFileSync('git', ['-c', 'core.fsmonitor=false', ...args], {
      cwd,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: Infinity,
    });
  } catch {
    return undefined;
  }
}

function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function checkSize(files: string[]): void {
  const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  if (files.length <= MOST_FILES && bytes <= MOST_BYTES) return;
  const mebibytes = (size: number): string => `${Math.ceil(size / 2 ** 20)} MiB`;
  throw new Error(
    `--local: ${files.length} files of ${mebibytes(bytes)} are more than the limit of ${MOST_FILES} files and ` +
      `${mebibytes(MOST_BYTES)}. Push a branch, and use --revision.`,
  );
}
