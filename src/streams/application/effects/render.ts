import { Commit } from '../../../domain/events/values.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { ANNOTATIONS } from '../../../domain/annotations.js';
import type { Digest } from '../../../domain/documents.js';
import type { Render } from '../../../domain/events/comparing.js';
import { ToolFailure } from '../../../infra/sources/tools/tool-failure.js';
import { fingerprint } from '../../../lib/json.js';
import {
  indexManifests,
  kindKey,
  ManifestError,
  type ManifestIndex,
  type RenderOutput,
} from '../../../domain/manifests.js';
import { permitsDownload, permitsRepository, type Project } from '../../../domain/policy/project.js';
import { isExcluded, type Settings } from '../../../domain/policy/settings.js';
import type { ToolOutput } from '../../../domain/records.js';
import { withoutCredentials } from '../../../domain/repository-url.js';
import { refOf } from '../../../domain/resource.js';
import { buildSubjectOf } from '../../../domain/setup.js';
import type { Source } from '../../../domain/spec/source.js';
import { clip } from '../../../lib/text.js';
import { SourceError } from '../../../infra/sources/source-error.js';
import type { PreparedRender, Rendered, RenderRequest } from '../../../infra/sources/sources.js';
import { clusterOf, type Job } from './job.js';
import { revealedSources } from './sealed-sources.js';

export function resolveRevisions({ deps, setup }: Job, sources: Source[], notBefore: number): Promise<string[]> {
  const { project } = buildSubjectOf(setup);
  return Promise.all(sources.map((source) => deps.sources.resolve(source, { project, notBefore })));
}

/** The sources with other target revisions. '' leaves one as it is. */
export function atRevisions(sources: Source[], revisions: string[]): Source[] {
  return sources.map((source, index) => (revisions[index] ? { ...source, targetRevision: revisions[index] } : source));
}

/** The words for an event and the tool's own, if the error is the source's fault. Any other error is thrown on. */
export function sourceFailure({ recorder }: Job, error: unknown): { message: string; output?: Digest<ToolOutput> } {
  if (!(error instanceof SourceError || error instanceof ManifestError || error instanceof RequestFailedError))
    throw error;
  const text = error instanceof SourceError ? error.output : undefined;
  const shown = error instanceof ToolFailure ? { text: error.summary } : undefined;
  return {
    message: clip(withoutCredentials(error.message)),
    output: text ? recorder.vault.storeDocument<ToolOutput>({ text }, shown) : undefined,
  };
}

export function prepareSources(
  job: Job,
  sources: Source[],
  revisions: string[],
  options: Pick<RenderRequest, 'hard' | 'isRecheck' | 'localFiles' | 'localRoot'> = {},
): Promise<PreparedRender> {
  const { id, document, settings, project } = job.setup;
  return job.deps.sources.prepare({
    sources,
    revisions,
    application: {
      ...buildSubjectOf(job.setup),
      name: id.name,
      generatePaths: document.metadata.annotations?.[ANNOTATIONS.generatePaths],
    },
    capabilities: () => clusterOf(job).capabilities(),
    ...renderRules(project, settings),
    ...options,
  });
}

/** What the project and `argocd-cm` say about a render. */
export function renderRules(
  project: Project,
  { kustomize, disabledTools, valuesFileSchemes }: Settings,
): Pick<RenderRequest, 'kustomize' | 'disabledTools' | 'valuesFileSchemes' | 'permitsRepository' | 'permitsDownload'> {
  return {
    kustomize,
    disabledTools,
    valuesFileSchemes,
    permitsRepository: (url) => permitsRepository(project, url),
    permitsDownload: (url) => permitsDownload(project, url),
  };
}

export function basesForRecord({ remoteBases }: PreparedRender): Pick<PreparedRender, 'remoteBases'> {
  return remoteBases ? { remoteBases } : {};
}

/**
 * Runs the tools only if the inputs differ from those of every `earlier` render. A chart may draw a random password,
 * so the same inputs must give the very same manifests. With `postpones`, the output may be left `unchecked`.
 */
export async function render(
  job: Job,
  prepared: PreparedRender,
  revisions: string[],
  earlier: (Render | null)[],
  { postpones = false } = {},
): Promise<Render> {
  const { deps, recorder, setup } = job;
  const { documents, vault } = recorder;
  const inputs = deps.keyring.digest(prepared.inputs).slice(0, 32);
  const same = earlier.find((candidate) => candidate?.inputs === inputs);
  await documents.load([same?.output, same?.manifests]);

  let output = same?.output;
  if (!output) {
    const rendered = await prepared.render();
    const unstableFields = postpones ? undefined : await rendered.findUnstable?.();
    output = documents.write<RenderOutput>({
      objects: rendered.objects.map((object) => vault.storeManifest(object)),
      sourceTypes: rendered.sourceTypes,
      unstableFields: unstableFields ?? [],
      ...(postpones && rendered.findUnstable && { unchecked: true }),
    });
    if (postpones) deps.sources.secondRenders.postpone(inputs + output, rendered);
  } else if (!postpones) {
    output = await checkedOutput(job, { inputs, output }, () => prepared.render());
  }
  const { exclusions, inclusions } = setup.settings;
  const placement = fingerprint([setup.cluster.server, setup.destinationNamespace, exclusions, inclusions]);
  const holds =
    same?.placement === placement && !documents.read(same.manifests).entries.some(({ unscoped }) => unscoped);
  const manifests = holds ? same.manifests : documents.write(await place(job, documents.read(output)));
  const commits = prepared.commits.map(commitForRecord);
  return { revisions, commits, sourceTypes: documents.read(output).sourceTypes, inputs, output, placement, manifests };
}

/** The same manifests, with their unstable fields. */
export async function checkedOutput(
  { deps, recorder: { documents } }: Job,
  { inputs, output }: Pick<Render, 'inputs' | 'output'>,
  renderAfresh: () => Promise<Rendered>,
): Promise<Digest<RenderOutput>> {
  const { unchecked, ...known } = documents.read(output);
  if (!unchecked) return output;
  const unstableFields = await deps.sources.secondRenders.fields(inputs + output, renderAfresh);
  deps.sources.secondRenders.forget(inputs + output);
  return documents.write<RenderOutput>({ ...known, unstableFields });
}

/** Only a render of the spec's sources is ever on record as `unchecked`. */
export async function renderSpecAt(job: Job, { revisions }: Render): Promise<Rendered> {
  return (await prepareSources(job, await revealedSources(job), revisions)).render();
}

/** What goes on record with a render for the decider to judge. `asked` are the revisions that a request named. */
export async function signaturesOf(
  { deps, setup }: Job,
  sources: Source[],
  revisions: string[],
  asked: string[] = [],
): Promise<Pick<Render, 'signatures'>> {
  const { name: project, signatures: rules } = setup.project;
  const context = { project, rules, notBefore: Date.now() };
  const signatures = await Promise.all(
    sources.map((source, index) =>
      deps.sources.signatures(source, revisions[index] ?? '', { ...context, asked: asked[index] }),
    ),
  );
  return signatures.some(Boolean) ? { signatures } : {};
}

export function commitForRecord(commit: Commit | null): Commit | null {
  return (
    commit && { ...commit, author: clip(commit.author, 200), subject: clip(withoutCredentials(commit.subject), 300) }
  );
}

async function place(job: Job, { objects }: RenderOutput): Promise<ManifestIndex> {
  const { documents } = job.recorder;
  const { settings, cluster, destinationNamespace } = job.setup;
  await documents.load(objects.map(({ manifest }) => manifest));
  const manifests = objects.map((stored) => ({ ...stored, object: documents.read(stored.manifest) }));

  const { discovery } = clusterOf(job);
  const kinds = new Map(manifests.map(({ object }) => refOf(object)).map((ref) => [kindKey(ref), ref]));
  const scopes = new Map<string, boolean | undefined>();
  await Promise.all(
    [...kinds].map(async ([key, { group, kind }]) => {
      // A group whose server is down fails its own resources later, and no others.
      const api = await discovery
        .find(group, kind)
        .catch((error: unknown) => (error instanceof RequestFailedError ? null : Promise.reject(error as Error)));
      scopes.set(key, api?.namespaced);
    }),
  );
  return indexManifests(manifests, {
    destinationNamespace,
    isNamespaced: (kind) => scopes.get(kindKey(kind)),
    isExcluded: (kind) => isExcluded(settings, kind, cluster.server),
  });
}
