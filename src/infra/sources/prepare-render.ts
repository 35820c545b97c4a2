import { buildVariables } from '../../domain/build-variables.js';
import { canonicalJson } from '../../lib/json.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type { KubeObject } from '../../domain/resource.js';
import type { Source } from '../../domain/spec/source.js';
import type { Fetcher, Snapshot } from './fetcher.js';
import { assertResourceCount } from './manifest-reader.js';
import type { Parser } from './parser.js';
import type { Capabilities, PreparedRender, Rendered, RenderRequest, UnstableFields } from './render-request.js';
import { SourceError } from './source-error.js';
import { withOverrides } from './source-overrides.js';
import { planSource } from './tools/choose-tool.js';
import type { Plan } from './tools/plan.js';
import type { PluginDiscovery } from './tools/plugin-discovery.js';
import type { ToolRunner } from './tools/tool-runner.js';
import { type FileNode, type Folder, graft, memoryFile, memoryTree } from './tree/nodes.js';
import { sha256 } from '../../lib/sha256.js';
import { confine, locate } from './tree/paths.js';
import { findUnstableFields } from './unstable-fields.js';

export interface RenderServices {
  fetcher: Fetcher;
  parser: Parser;
  runner: ToolRunner;
  plugins: PluginDiscovery;
}

interface OpenSource {
  source: Source;
  snapshot: Snapshot;
}

const NOTHING: Plan = { type: 'Directory', inputs: null, run: () => Promise.resolve([]) };

export async function prepareRender(given: RenderRequest, services: RenderServices): Promise<PreparedRender> {
  // Between two renders a sync may install new APIs, and what they change is not random.
  let capabilities: Promise<Capabilities> | undefined;
  const request = { ...given, capabilities: () => (capabilities ??= given.capabilities()) };
  const opened = await allInOrder(request.sources.map((source, index) => open(source, index, request, services)));
  const refs = new Map<string, Folder>();
  for (const { source, snapshot } of opened) {
    if (source.ref && refs.has(source.ref)) throw new SourceError(`two sources have the ref '${source.ref}'`);
    if (source.ref) refs.set(source.ref, snapshot.root);
  }
  const plans = await allInOrder(opened.map((each) => plan(each, refs, request, services)));
  const inputs = sha256(canonicalJson(plans.map((each) => [each.type, each.inputs])));
  return {
    inputs,
    commits: opened.map(({ snapshot }) => snapshot.commit),
    remoteBases: services.fetcher.remoteBases(),
    render: () => services.runner.limitFailures.unlessKnown(inputs, request, () => render(plans)),
  };
}

/** Of several failures, always reports the same one, and not whichever came first. */
async function allInOrder<T>(tasks: Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(tasks)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

function pathOf({ path = '', chart }: Source): string {
  if (path.startsWith('/') && !chart) throw new SourceError(`${path}: app path is absolute`);
  return chart ? '' : confine('', path, `${path}: app path`);
}

async function open(
  source: Source,
  index: number,
  request: RenderRequest,
  { fetcher }: RenderServices,
): Promise<OpenSource> {
  const snapshot = await fetcher.open(source, request.revisions[index] ?? '');
  if (index === 0 && request.localRoot) return { source, snapshot: { ...snapshot, root: request.localRoot } };
  if (index > 0 || !request.localFiles) return { source, snapshot };
  const files = Object.entries(request.localFiles).map(([name, bytes]): [string, FileNode] => [
    name,
    memoryFile(bytes),
  ]);
  const id = sha256(JSON.stringify(files.map(([name, file]) => [name, file.id])));
  const path = (await locate(snapshot.root, pathOf(source)))?.path ?? pathOf(source);
  const root = await graft(snapshot.root, path.split('/').filter(Boolean), memoryTree(files, id, 'the local folder'));
  return { source, snapshot: { ...snapshot, root } };
}

async function plan(
  { source: written, snapshot }: OpenSource,
  refs: Map<string, Folder>,
  request: RenderRequest,
  { plugins, ...services }: RenderServices,
): Promise<Plan> {
  if (!written.path && !written.chart) {
    if (written.ref) return NOTHING;
    if (snapshot.remote.scheme !== 'oci') throw new SourceError('a source needs a path, a chart or a ref');
  }
  const found = await locate(snapshot.root, pathOf(written));
  if (!found) throw new SourceError(`${written.path}: app path does not exist`);
  if (found.node.kind !== 'folder') throw new SourceError(`${written.path}: app path is not a directory`);
  const folder = { path: found.path, node: found.node };
  const source = await withOverrides(written, snapshot.root, folder.path, request.application.instance);
  const variables = buildVariables(request.application, source, snapshot.revision);
  const planned = await planSource({ ...snapshot, ...services, source, folder, variables, refs, request }, plugins);
  return { ...planned, inputs: [{ ...source, repoURL: withoutCredentials(source.repoURL) }, planned.inputs] };
}

async function render(plans: Plan[]): Promise<Rendered> {
  const objects: KubeObject[] = [];
  const doubted = new Map<Plan, KubeObject[]>();
  for (const each of plans) {
    const own = await each.run();
    assertResourceCount(objects.push(...own));
    if (each.mayBeUnstable) doubted.set(each, own);
  }
  const findUnstable = async (): Promise<UnstableFields[]> => {
    const found: UnstableFields[] = [];
    for (const [each, first] of doubted) found.push(...findUnstableFields(first, await each.run()));
    return found;
  };
  return { objects, sourceTypes: plans.map(({ type }) => type), ...(doubted.size > 0 && { findUnstable }) };
}
