import type { Digest, DocumentReader } from '../documents.js';
import type { Render } from '../events/comparing.js';
import type { ApplicationState } from './state.js';

export function sealedManifests(render: Render | null | undefined, documents: DocumentReader): Digest[] {
  return render
    ? documents.read(render.output).objects.flatMap(({ manifest, sealed }) => (sealed ? manifest : []))
    : [];
}

/** The blobs whose sealed originals, if they have any, may yet be needed. All other originals can be deleted. */
export function stillNeeded(
  { present, observed, render, queue, operation }: ApplicationState,
  documents: DocumentReader,
): Digest[] {
  const current = present && observed ? [observed.application, ...sealedManifests(render, documents)] : [];
  const running = operation
    ? [operation.started.application, operation.started.request, ...sealedManifests(operation.render, documents)]
    : [];
  return [...current, ...running, ...queue.map(({ request }) => request.request)];
}
