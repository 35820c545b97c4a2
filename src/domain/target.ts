import type { DocumentReader } from './documents.js';
import type { Render } from './events/comparing.js';
import { fingerprint } from '../lib/json.js';
import { wantedNamespaceMetadata } from './namespace-metadata.js';
import type { Setup } from './setup.js';

/**
 * What automated sync tries once. It leaves out the revision, so a commit that changes no manifest starts no operation.
 * A success holds for as long as `desired` does. A failure is tried again when `rules` change as well.
 */
export interface Target {
  desired: string;
  /** Names the project, the settings and the retry policy. It has nothing to do with `RULES_VERSION`. */
  rules: string;
}

export function targetOf(setup: Setup, render: Render, documents: DocumentReader): Target {
  const { spec, context, cluster, destinationNamespace } = setup;
  // One request's own options must not make the spec's target look untried.
  const options = spec.syncPolicy?.syncOptions ?? [];
  const namespaceMetadata = wantedNamespaceMetadata(
    { ...setup, options },
    documents.read(render.manifests),
    render.revisions,
  );
  return {
    desired: fingerprint([
      render.manifests,
      cluster.server,
      destinationNamespace,
      namespaceMetadata,
      context.contestedKeys,
      options.toSorted(),
      spec.syncPolicy?.automated?.prune ?? false,
    ]),
    rules: fingerprint([context.project, context.settings, spec.syncPolicy?.retry, spec.ignoreDifferences]),
  };
}
