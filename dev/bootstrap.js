// Does a job on a checkout that may be fresh, so it imports nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const buildInputs = ['src', 'migrations', 'web', 'dev/bundle.js', 'dev/licences.js', '.swcrc', 'package-lock.json'];
const buildStamp = 'dist/.inputs';
// Preparations print to stderr: the stdout of `npm pack --json` belongs to its caller.
const toStderr = ['ignore', 2, 2];

function run(command, args, stdio) {
  const { status, error } = spawnSync(command, args, { stdio });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function hasDependencies() {
  const installedLock = 'node_modules/.package-lock.json';
  if (!existsSync(installedLock)) return false;
  const [wanted, installed] = ['package-lock.json', installedLock].map(
    (file) => JSON.parse(readFileSync(file, 'utf8')).packages,
  );
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

function install() {
  if (hasDependencies()) return;
  // A global install from Git passes its own settings down to us, hence the first two flags.
  const flags = ['--global=false', '--prefix=.', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  run('npm', ['ci', ...flags], toStderr);
}

function filesUnder(path) {
  if (!existsSync(path)) return [];
  if (statSync(path).isFile()) return [path];
  const names = readdirSync(path).filter((name) => name !== 'node_modules');
  return names.sort().flatMap((name) => filesUnder(join(path, name)));
}

function digestOfInputs() {
  const hash = createHash('sha256');
  for (const file of buildInputs.flatMap(filesUnder)) hash.update(`${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

function finishProgram() {
  const [definitions, descriptors] = ['src/roles/api/grpc/proto', 'dist/src/roles/api/grpc/descriptors.binpb'];
  mkdirSync(dirname(descriptors), { recursive: true });
  run('node_modules/.bin/buf', ['build', definitions, '--exclude-source-info', '--output', descriptors], toStderr);
  chmodSync('dist/src/main.js', 0o755);
}

/** A file for each source, for a debugger or a profiler. It runs only beside node_modules, and is not for packing. */
function compile() {
  install();
  const { transformFileSync } = createRequire(import.meta.url)('@swc/core');
  for (const stale of ['dist/src', 'dist/migrations', buildStamp]) rmSync(stale, { recursive: true, force: true });
  for (const source of ['src', 'migrations'].flatMap(filesUnder)) {
    const output = join('dist', source.replace(/\.ts$/, '.js'));
    mkdirSync(dirname(output), { recursive: true });
    writeFileSync(output, source.endsWith('.ts') ? transformFileSync(source).code : readFileSync(source));
  }
  finishProgram();
}

/** It only strips the types: `npm run typecheck` checks them. */
async function build() {
  const digest = digestOfInputs();
  console.error('Building synclog');
  install();
  // What an earlier build wrote would otherwise stay, and be packed. The tests keep earlier releases here.
  for (const name of existsSync('dist') ? readdirSync('dist') : []) {
    if (name !== 'releases') rmSync(join('dist', name), { recursive: true });
  }
  await (await import('./bundle.js')).bundle('dist/src');
  finishProgram();
  run(
    'node_modules/.bin/vite',
    ['build', 'web', '--emptyOutDir', '--outDir', join(process.cwd(), 'dist/web')],
    toStderr,
  );
  writeFileSync(buildStamp, digest);
}

/**
 * For `npm install --global` of a Git URL, npm runs `npm install` in a temporary clone, and passes `--global` on by
 * mistake. That puts a link to the clone where the package is about to be unpacked, and the clone is then deleted.
 */
function undoLinkToClone() {
  const { _PACOTE_NO_PREPARE_: isClone, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
  if (!isClone || !prefix || !name) return;
  const installed = join(prefix, 'lib/node_modules', name);
  if (!existsSync(installed) || !lstatSync(installed).isSymbolicLink()) return;
  if (realpathSync(installed) !== process.cwd()) return;
  rmSync(installed);
  mkdirSync(installed);
}

async function prepare() {
  undoLinkToClone();
  if (!existsSync(buildStamp) || readFileSync(buildStamp, 'utf8') !== digestOfInputs()) await build();
}

function runTypeScript(script, args = []) {
  run(process.execPath, ['--import', 'tsx', script, ...args], 'inherit');
}

/** Runs a script that needs the program: this checkout's build, unless SYNCLOG_BIN names another. */
async function runWithProgram(script, args) {
  install();
  if (!process.env.SYNCLOG_BIN) await prepare();
  // In this very process, so that a signal that npm passes on also ends the script and its servers.
  (await import('tsx/esm/api')).register();
  process.argv = [process.execPath, script, ...args];
  await import(`../${script}`);
}

const jobs = {
  install,
  compile,
  build,
  prepare,
  bench: (args) => runWithProgram('bench/main.ts', args),
  demo: (args) => runWithProgram('dev/demo/main.ts', args),
  image(args) {
    install();
    runTypeScript('dev/image/main.ts', args);
  },
  async test(args) {
    install();
    runTypeScript('dev/install-tools.ts');
    await prepare();
    run('npm', ['run', 'jest', '--', ...args], 'inherit');
  },
};

const [job = '', ...args] = process.argv.slice(2);
if (!Object.hasOwn(jobs, job)) {
  console.error(`Usage: node dev/bootstrap.js ${Object.keys(jobs).join('|')} [ARGUMENTS]`);
  process.exit(2);
}
await jobs[job](args);
