import { constants } from 'node:fs';
import { access, realpath, stat } from 'node:fs/promises';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { filterAsync } from '../../../lib/filter-async.js';

/** What programs need in order to start, find hosts and trust servers. The rest of /etc may hold keys. */
const SYSTEM_PATHS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'],
  ...[
    ...['alternatives', 'ld.so.cache', 'localtime', 'os-release', 'passwd', 'group'],
    ...['hosts', 'resolv.conf', 'nsswitch.conf', 'services', 'protocols'],
    ...['ssl/certs', 'ssl/cert.pem', 'ssl/openssl.cnf', 'pki/tls/certs', 'pki/ca-trust', 'ca-certificates'],
  ].map((name) => `/etc/${name}`),
];

/** Files that mark the folder above a `bin` as one installation: of conda, or a virtual environment of Python. */
const INSTALLATION_MARKS = ['conda-meta', 'pyvenv.cfg'];

export interface Visibility {
  /** As `needed`, each with its real path. */
  installed: Map<string, string>;
  /** Shown, unless they are also `hidden`. */
  needed: string[];
  /** Shown in any case. */
  granted: string[];
  /** Covered up where they lie within something that is shown. */
  hidden: string[];
}

/** Finding them takes some hundred calls, so runs share that for a while. What is hidden is looked up for each. */
const installations = new LRUCache<string, Promise<Map<string, string>>>({ max: 100, ttl: 5_000 });

/** The system's programs, those on `PATH` with their libraries, and the command, wherever its links lead. */
export function installedPaths(command: string, searchPath = ''): Promise<Map<string, string>> {
  const key = JSON.stringify([command, searchPath]);
  const paths = installations.get(key) ?? programPaths(command, searchPath).then(realPaths);
  installations.set(key, paths, { noUpdateTTL: true });
  return paths;
}

async function programPaths(command: string, searchPath: string): Promise<string[]> {
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder));
  const libraries = await Promise.all(
    folders.map(async (folder) => {
      const prefix = dirname(folder);
      const marks = await filterAsync(INSTALLATION_MARKS, (mark) => isAccessible(join(prefix, mark)));
      return marks.length > 0 ? [prefix] : ['lib', 'lib64', 'libexec'].map((name) => join(prefix, name));
    }),
  );
  const candidates = command.includes('/') ? [command] : folders.map((folder) => join(folder, command));
  return [...SYSTEM_PATHS, ...folders, ...libraries.flat(), ...candidates];
}

/** Bubblewrap's arguments for a read-only view of the paths, and the folders in it that are left to make read-only. */
export async function mountArguments(visibility: Visibility): Promise<{ args: string[]; covers: string[] }> {
  const [named, hidden, granted] = await Promise.all([
    realPaths(visibility.needed),
    realPaths(visibility.hidden),
    realPaths(visibility.granted),
  ]);
  const needed = new Map([...visibility.installed, ...named]);
  const wanted = new Map<string, boolean>();
  for (const real of needed.values()) wanted.set(real, true);
  for (const real of hidden.values()) wanted.set(real, false);
  for (const real of granted.values()) wanted.set(real, true);

  const args: string[] = [];
  const covers: string[] = [];
  const mounted: [path: string, shown: boolean][] = [];
  const isShown = (path: string): boolean => mounted.findLast(([outer]) => isWithin(path, outer))?.[1] ?? false;
  for (const [path, shown] of outermostFirst(wanted)) {
    if (shown === isShown(path)) continue;
    mounted.push([path, shown]);
    if (shown) args.push('--ro-bind-try', path, path);
    else if (!(await stat(path)).isDirectory()) args.push('--ro-bind', '/dev/null', path);
    else {
      args.push('--tmpfs', path);
      covers.push(path);
    }
  }

  // Everything is mounted at its real path, so that no second name leads around a cover.
  const links: string[] = [];
  for (const [path, real] of outermostFirst([...needed, ...granted])) {
    if (path === real || !isShown(real) || isShown(path) || links.some((link) => isWithin(path, link))) continue;
    links.push(path);
    args.push('--symlink', real, path);
  }
  return { args, covers };
}

/** Of those that exist. The sandbox has a root, devices and processes of its own, which ours must never replace. */
async function realPaths(paths: string[]): Promise<Map<string, string>> {
  const absolute = new Set(paths.filter((path) => isAbsolute(path)).map((path) => resolve(path)));
  const pairs = await Promise.all(
    [...absolute].map(async (path): Promise<[string, string]> => [path, await realpath(path).catch(() => '')]),
  );
  return new Map(pairs.filter(([, real]) => real !== '' && isMountable(real)));
}

export function isMountable(path: string): boolean {
  return path !== '/' && !isWithin(path, '/proc') && !isWithin(path, '/dev');
}

function outermostFirst<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => a.length - b.length);
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

function isAccessible(path: string): Promise<boolean> {
  return access(path, constants.F_OK).then(
    () => true,
    () => false,
  );
}
