import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryRoot } from '../../dev/paths.js';

const FOLDER = join(repositoryRoot, 'test/release');

/** Each release has a folder, named by its commit, of what it wrote. Those files are never edited. */
export const RELEASES = readdirSync(FOLDER).filter((name) => /^[0-9a-f]{7,40}$/.test(name));

export function fixture(release: string, name: string): string {
  return join(FOLDER, release, name);
}
