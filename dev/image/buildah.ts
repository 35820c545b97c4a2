import { spawnSync } from 'node:child_process';
import { run, runOrThrow } from '../processes.js';

/** Builds with its output shown. In a chroot, the steps need no container runtime. */
export function buildImage(tag: string, folder: string, flags: string[]): void {
  const args = ['build', '--isolation=chroot', '--layers', `--tag=${tag}`, ...flags, folder];
  const { status, error } = spawnSync('buildah', args, { stdio: ['ignore', 'inherit', 'inherit'] });
  if (status !== 0) throw new Error(`buildah ${args.join(' ')} failed`, { cause: error });
}

export async function buildah(...args: string[]): Promise<string> {
  return (await runOrThrow('buildah', args)).trim();
}

export async function hasImage(tag: string): Promise<boolean> {
  return (await run('buildah', ['inspect', '--type=image', tag])).code === 0;
}

/** Makes a working container of the image, and removes it afterwards. */
export async function withContainer(image: string, use: (container: string) => Promise<void>): Promise<void> {
  const container = await buildah('from', '--pull-never', image);
  try {
    await use(container);
  } finally {
    await buildah('rm', container);
  }
}
