import { type BuildSubject, buildVariables, expandVariables, pluginVariables } from './build-variables.js';
import type { ManifestIndex } from './manifests.js';
import { isNamespace } from './resource.js';
import { buildSubjectOf, type Setup } from './setup.js';
import { type ApplicationSpec, type NamespaceMetadata, sourcesOf } from './spec/application.js';

export function createsNamespace(options: string[] | undefined): boolean {
  return options?.includes('CreateNamespace=true') ?? false;
}

/** The spec's `managedNamespaceMetadata`, with the build variables of its first source expanded in the values. */
export function expandedNamespaceMetadata(
  spec: ApplicationSpec,
  subject: BuildSubject,
  revision: string,
): NamespaceMetadata | null {
  const written = spec.syncPolicy?.managedNamespaceMetadata;
  const sources = sourcesOf(spec);
  if (!written || !sources[0]) return null;
  const built = buildVariables(subject, sources[0], revision);
  const variables = sources.reduce((all, source) => ({ ...pluginVariables(source, built), ...all }), built);
  const expand = (map: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(map).map(([key, value]) => [key, expandVariables(value, variables)]));
  return { labels: expand(written.labels), annotations: expand(written.annotations) };
}

export function rendersDestinationNamespace({ destinationNamespace }: Setup, index: ManifestIndex): boolean {
  return index.entries.some(({ resource }) => isNamespace(resource) && resource.name === destinationNamespace);
}

/** Whether a sync makes the destination namespace itself. A Namespace manifest in the source wins over the option. */
export function managesNamespace(setup: Setup, index: ManifestIndex): boolean {
  return (
    createsNamespace(setup.options) && setup.destinationNamespace !== '' && !rendersDestinationNamespace(setup, index)
  );
}

export function wantedNamespaceMetadata(
  setup: Setup,
  index: ManifestIndex,
  revisions: string[],
): NamespaceMetadata | null {
  if (!managesNamespace(setup, index)) return null;
  return expandedNamespaceMetadata(setup.spec, buildSubjectOf(setup), revisions[0] ?? '');
}
