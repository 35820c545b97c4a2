import { spawnSync } from 'node:child_process';
import {
  accessSync,
  constants,
  existsSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { repositoryRoot, toolsDir } from './paths.js';

/** Each program, and the package of environment.yml that has it. */
const packageOf = {
  'age-keygen': 'age',
  bwrap: 'bubblewrap',
  'docker-compose': 'docker-compose',
  etcd: 'etcd',
  etcdctl: 'etcd',
  git: 'git',
  'git-lfs': 'git-lfs',
  go: 'go-nocgo',
  gpg: 'gnupg',
  helm: 'kubernetes-helm',
  initdb: 'postgresql',
  java: 'openjdk',
  jsonnet: 'go-jsonnet',
  'kube-apiserver': 'kubernetes-server',
  'kube-controller-manager': 'kubernetes-server',
  kubectl: 'kubernetes-client',
  kustomize: 'kustomize',
  minio: 'minio-server',
  mvn: 'maven',
  openssl: 'openssl',
  pg_dump: 'postgresql',
  pg_restore: 'postgresql',
  postgres: 'postgresql',
  psql: 'postgresql',
  sops: 'go-sops',
  ssh: 'openssh',
  'ssh-keygen': 'openssh',
  sshd: 'openssh',
} as const;

export type ToolName = keyof typeof packageOf;
/** Go is needed only to build jsonnet. */
export const allTools = (Object.keys(packageOf) as ToolName[]).filter((name) => name !== 'go');

export class MissingToolError extends Error {}

const environment = load(readFileSync(join(repositoryRoot, 'environment.yml'), 'utf8')) as {
  dependencies: string[];
  variables: { GO_JSONNET_VERSION: string };
};
const { GO_JSONNET_VERSION } = environment.variables;
const allPins = [...environment.dependencies, `go-jsonnet=${GO_JSONNET_VERSION}`];

function pinOf(name: ToolName): string {
  const pin = allPins.find((dependency) => dependency.startsWith(`${packageOf[name]}=`));
  if (!pin) throw new Error(`environment.yml does not pin ${packageOf[name]}`);
  return pin;
}

// A folder per package and version: installing one never disturbs a running other, and a new pin installs afresh.
const prefixOf = (pin: string): string => join(toolsDir, 'conda', pin.replace('=', '-'));
const completionMarkOf = (pin: string): string => join(prefixOf(pin), '.complete');

function installedFolders(pins: string[]): string[] {
  return pins.filter((pin) => existsSync(completionMarkOf(pin))).map((pin) => join(prefixOf(pin), 'bin'));
}

function systemFolders(): string[] {
  return [process.env.KUBEBUILDER_ASSETS ?? '', ...(process.env.PATH ?? '').split(delimiter)].filter(Boolean);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Finds any program, also one that environment.yml cannot supply, such as a browser. */
export function findProgram(name: string, folders = systemFolders()): string | undefined {
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function findTool(name: ToolName): string | undefined {
  const folders = [...systemFolders(), ...installedFolders([pinOf(name)])];
  // PostgreSQL's programs work only with a server of their own version, so those beside it come first.
  const server = packageOf[name] === 'postgresql' ? findProgram('postgres', folders) : undefined;
  return findProgram(name, server ? [dirname(realpathSync(server)), ...folders] : folders);
}

function installerFor(names: ToolName[]): string {
  const installer = findProgram('micromamba') ?? findProgram('mamba') ?? findProgram('conda');
  if (installer) return installer;
  throw new MissingToolError(`Install micromamba, mamba or conda, or put these on PATH: ${names.join(', ')}`);
}

/** Installs the program's package, with all that it depends on, into a folder of its own. */
export function installInto(prefix: string, name: ToolName, installer = installerFor([name])): void {
  rmSync(prefix, { recursive: true, force: true });
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status, error, stderr } = spawnSync(installer, [...args, pinOf(name)], { encoding: 'utf8' });
  if (status === 0) return;
  throw new MissingToolError(`${installer} could not install ${pinOf(name)}: ${error?.message ?? stderr}`);
}

function buildJsonnet(prefix: string): void {
  const args = ['install', `github.com/google/go-jsonnet/cmd/jsonnet@v${GO_JSONNET_VERSION}`];
  const env = { ...process.env, GOBIN: join(prefix, 'bin'), CGO_ENABLED: '0' };
  const { status, error, stderr } = spawnSync(toolPath('go'), args, { env, encoding: 'utf8' });
  if (status !== 0) throw new MissingToolError(`go could not build jsonnet: ${error?.message ?? stderr}`);
}

/** Installs those of the programs that are not there yet. */
export function ensureTools(names: readonly ToolName[]): void {
  const missing = names.filter((name) => !findTool(name));
  for (const [pin, name] of new Map(missing.map((name) => [pinOf(name), name]))) {
    console.error(`Installing ${pin} into .tools/`);
    if (name === 'jsonnet') buildJsonnet(prefixOf(pin));
    else installInto(prefixOf(pin), name, installerFor(missing));
    writeFileSync(completionMarkOf(pin), '');
  }
}

/** The program's absolute path, after installing it if need be. */
export function toolPath(name: ToolName): string {
  ensureTools([name]);
  const path = findTool(name);
  if (!path) throw new MissingToolError(`${pinOf(name)} has no program named ${name}`);
  return path;
}

/** A PATH on which synclog finds helm, kustomize and git, wherever they came from. */
export function pathWithTools(): string {
  return [...new Set([...systemFolders(), ...installedFolders(allPins)])].join(delimiter);
}
