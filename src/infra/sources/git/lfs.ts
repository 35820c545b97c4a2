import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Remote } from '../credentials.js';
import { LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { sha256 } from '../../../lib/sha256.js';
import type { RemoteCall } from './git-command.js';
import { readGitConfig } from './git-config.js';

export interface LfsPointer {
  oid: string;
  size: number;
}

/** A file whose content is on an LFS server. */
export interface LfsFile extends LfsPointer {
  path: string;
  /** From `.lfsconfig`. Without it, git-lfs derives the server from the repository's URL. */
  server?: string;
}

const VERSION = 'version https://git-lfs.github.com/spec/v1';
const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([\da-f]{64})\r?\nsize (\d+)\s*$/;
const LONGEST_POINTER_BYTES = 1024;

export function parsePointer(content: Buffer): LfsPointer | undefined {
  const [, oid, size] = (content.length < LONGEST_POINTER_BYTES && POINTER.exec(content.toString())) || [];
  return oid === undefined ? undefined : { oid, size: Number(size) };
}

/** `lfs.url` of an `.lfsconfig`. A commit must not be able to point git-lfs at our disk. */
export async function readLfsServer(content: Buffer, signal: AbortSignal): Promise<string | undefined> {
  const url = (await readGitConfig(content, '.lfsconfig', signal)).get('lfs.url');
  if (url === undefined) return undefined;
  const parsed = /^https?:\/\//i.test(url) ? URL.parse(url) : null;
  if (!parsed) throw new SourceError('.lfsconfig: lfs.url must be an http or https URL');
  return parsed.href;
}

/** A server on another host could answer with a link to any file of the repository's host, which git-lfs would sign in for. */
export function remoteForLfs(remote: Remote, { server }: LfsFile): Remote {
  return server && new URL(server).origin !== remote.origin ? { ...remote, credentials: {} } : remote;
}

/**
 * Has git-lfs download a file, or take it from what it keeps in `folder`. That is a repository with no commit, since in
 * the clone itself git-lfs would obey the `.lfsconfig` of whichever commit `HEAD` names.
 */
export async function downloadLfsFile(
  remote: Remote,
  { oid, size, path, server }: LfsFile,
  folder: string,
  run: (call: Omit<RemoteCall, 'signal'>) => Promise<Buffer>,
): Promise<Buffer> {
  for (const name of ['objects', 'refs']) await mkdir(join(folder, name), { recursive: true });
  await writeFile(join(folder, 'HEAD'), 'ref: refs/heads/main\n');
  const title = `downloading ${path} from Git LFS`;
  const content = await run({
    title,
    args: () => ['lfs', 'smudge'],
    input: Buffer.from(`${VERSION}\noid sha256:${oid}\nsize ${size}\n`),
    config: {
      'core.bare': 'true',
      'remote.origin.url': remote.url,
      'lfs.transfer.maxRetries': '1',
      ...(server && { 'lfs.url': server }),
    },
    gitDir: folder,
    timeoutMs: LIMITS.fetchTimeoutMs,
  }).catch((error: unknown) => {
    throw error instanceof SourceError && error.output ? explain(title, error.output) : error;
  });
  if (sha256(content) !== oid) throw new SourceError(`${title} failed: the content is not what its pointer names`);
  return content;
}

function explain(title: string, output: string): SourceError {
  if (output.includes("'lfs' is not a git command"))
    return new SourceError('the program git-lfs is not installed, or not on PATH');
  const cause = /credentials|Authentication|Authorization|Permission denied/.test(output)
    ? ': authentication failed'
    : '';
  // The name of its log file has the time in it, and the query of a download's URL is a credential.
  return new SourceError(`${title} failed${cause}`, output.replace(/\s*Errors logged to.*/s, '').replace(/\?\S+/g, ''));
}
