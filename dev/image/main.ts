// Builds the Dockerfile with buildah, and runs the chart's pod from the image's file system through real syncs.
import { parseArgs } from 'node:util';
import type { Image } from '../container.js';
import { repositoryRoot } from '../paths.js';
import { buildah, buildImage, withContainer } from './buildah.js';
import { localBases } from './local-bases.js';
import { syncFrom } from './syncs.js';

const TAG = 'localhost/synclog';
const VERSION_COMMANDS = [
  ['synclog', '--version'],
  ['node', '--version'],
  ['git', '--version'],
  ['git', 'lfs', 'version'],
  ['ssh', '-V'],
  ['gpg', '--version'],
  ['helm', 'version', '--short'],
  ['kustomize', 'version'],
  ['jsonnet', '--version'],
  ['bwrap', '--version'],
];

async function imageIn(container: string): Promise<Image> {
  const { Entrypoint, Env, WorkingDir } = JSON.parse(await buildah('inspect', container)).OCIv1.config;
  const env = Object.fromEntries(Env.map((entry: string) => entry.split(/=(.*)/s, 2)));
  return { root: await buildah('mount', container), entrypoint: Entrypoint, env, workingDir: WorkingDir };
}

/** As the image's own user. Under bubblewrap, that user would own every file. */
async function checkFiles(container: string, { env, workingDir }: Image): Promise<void> {
  const inside = (...command: string[]) => buildah('run', '--isolation=chroot', container, '--', ...command);
  for (const command of VERSION_COMMANDS) {
    console.log(`${command.join(' ')}: ${(await inside(...command)).split('\n')[0] || 'runs'}`);
  }
  const unreadable = await inside('find', '/app', '/opt/tools', '!', '-type', 'l', '!', '-readable');
  if (unreadable) throw new Error(`The image's user cannot read:\n${unreadable}`);
  for (const folder of [workingDir, env.SYNCLOG_CACHE_DIR!]) await inside('test', '-w', folder);
  await inside('test', '-s', env.SSL_CERT_FILE!);
  console.log(await inside('du', '-sm', '/app', '/opt/tools'));
}

const { values } = parseArgs({ options: { 'local-bases': { type: 'boolean' }, 'skip-build': { type: 'boolean' } } });
if (!values['skip-build']) buildImage(TAG, repositoryRoot, values['local-bases'] ? await localBases() : []);
await withContainer(TAG, async (container) => {
  const image = await imageIn(container);
  await checkFiles(container, image);
  await syncFrom(image);
});
console.log(`${TAG} works.`);
