import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import type { Application } from '../api/contract/applications.js';
import { LIMITS } from '../api/contract/common.js';
import { textAt } from '../domain/json.js';
import { sourcesIn } from './output/application.js';
import { note } from './output/terminal.js';

const MOST_FILES = 20_000;
/** Base64 takes four bytes for three, and the paths need room too. */
const MOST_BYTES = Math.floor(LIMITS.uploadBytes * 0.7);

/** A local folder, and where in the repository it stands. */
interface Mount {
  folder: string;
  path: string;
}

export interface LocalFile {
  path: string;
  content: string;
}

/**
 * The files that stand in for the repository's. `local` is a checkout or, as in Argo CD, the source's own folder.
 * Helm and Kustomize may read outside that folder, so for them the whole checkout is sent, less what Git ignores.
 */
export function readLocalFiles(application: Application, local: string, repoRoot: string | undefined): LocalFile[] {
  const paths = sourcesIn(application).flatMap((source) => textAt(source, 'path') ?? []);
  const sourcePath = posix.normalize(`./${paths[0] ?? ''}`).replace(/\/$/, '');
  const { root, mount } = locate(
    folderAt('--local', local),
    sourcePath,
    repoRoot && folderAt('--local-repo-root', repoRoot),
  );
  const isSelfContained = application.status.sourceType === 'Directory' && !hasBuildFile(mount.folder);

  const files = new Map<string, string>();
  if (root && !isSelfContained) {
    for (const [path, file] of filesUnder({ folder: root, path: '.' }, root)) {
      if (mount.path !== '.' && !path.startsWith(`${mount.path}/`)) files.set(path, file);
    }
  }
  for (const [path, file] of filesUnder(mount, root ?? mount.folder)) files.set(path, file);
  // Without files the diff would show every resource as pruned.
  if (files.size === 0) throw new Error(`--local: ${local} holds no files.`);
  checkSize([...files.values()]);
  return [...files].map(([path, file]) => ({ path, content: readFileSync(file, 'base64') }));
}

function folderAt(flag: string, path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${flag}: ${path} is not a folder.`);
  return realpathSync(path);
}

function locate(local: string, path: string, named: string | undefined): { root?: string; mount: Mount } {
  const inside = resolve(local, path);
  if ((named ?? local) === local && isInside(local, inside) && existsSync(inside))
    return { root: local, mount: { folder: inside, path } };
  const top = named ?? git(local, 'rev-parse', '--show-toplevel')?.trim();
  const isCheckout = top !== undefined && (named !== undefined || resolve(top, path) === local);
  return { root: isCheckout ? top : undefined, mount: { folder: local, path } };
}

function hasBuildFile(folder: string): boolean {
  return readdirSync(folder).some((name) => /^(Chart\.yaml|kustomization(\.ya?ml)?)$/i.test(name));
}

/** Pairs of a path in the repository and a file here. Links are followed, but never out of `boundary`. */
function* filesUnder({ folder, path }: Mount, boundary: string, parents: string[] = []): Generator<[string, string]> {
  for (const name of namesIn(folder)) {
    const entry = join(folder, name);
    if (!existsSync(entry)) continue;
    const target = realpathSync(entry);
    const mount = { folder: target, path: posix.join(path, name) };
    const stats = statSync(target);
    if (!isInside(boundary, target)) note(`Left out ${entry}: it links outside ${boundary}.`);
    else if (stats.isFile()) yield [mount.path, target];
    else if (stats.isDirectory() && ![...parents, folder].includes(target))
      yield* filesUnder(mount, boundary, [...parents, folder]);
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
