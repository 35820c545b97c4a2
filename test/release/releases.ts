import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Json } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';

const FOLDER = join(repositoryRoot, 'test/release');

/** Each release has a folder, named by its commit, of what it wrote. Those files are never edited. */
export const RELEASES = readdirSync(FOLDER).filter((name) => /^[0-9a-f]{7,40}$/.test(name));

export const RECORDED_NAMESPACE = 'argocd';
/** It is part of the recorded Applications, and below the ports that other tests are given. */
export const RECORDED_GIT_PORT = 10_418;

export function fixture(release: string, name: string): string {
  return join(FOLDER, release, name);
}

export function readPacked(release: string, name: string): Json {
  return JSON.parse(gunzipSync(readFileSync(fixture(release, name))).toString());
}
