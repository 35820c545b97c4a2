import type { Digest, DocumentReader } from '../documents.js';
import type { Render } from '../events/comparing.js';
import type { ToolOutput } from '../records.js';
import type { ApplicationState } from './state.js';

export function sealedManifests(render: Render | null | undefined, documents: DocumentReader): Digest[] {
  return render
    ? documents.read(render.output).objects.flatMap(({ manifest, sealed }) => (sealed ? manifest : []))
    : [];
}

/** The tools' messages that the status shows a part of. */
export function toolOutputsOf({
  conditions,
  operation,
  lastOperation,
}: ApplicationState): { about: string; output: Digest<ToolOutput> }[] {
  const explained = [
    ...Object.entries(conditions).map(([about, { output }]) => ({ about, output })),
    { about: `operation ${operation?.id}`, output: operation?.attempt.failure?.output },
    { about: `operation ${lastOperation?.id}`, output: lastOperation?.output },
  ];
  return explained.flatMap(({ about, output }) => (output ? { about, output } : []));
}

/** The blobs whose sealed originals, if they have any, may yet be needed. All other originals can be deleted. */
export function stillNeeded(state: ApplicationState, documents: DocumentReader): Digest[] {
  const { present, observed, render, queue, operation } = state;
  const current = present && observed ? [observed.application, ...sealedManifests(render, documents)] : [];
  const running = operation
    ? [operation.started.application, operation.started.request, ...sealedManifests(operation.render, documents)]
    : [];
  return [
    ...current,
    ...running,
    ...queue.map(({ request }) => request.request),
    ...(present ? toolOutputsOf(state).map(({ output }) => output) : []),
  ];
}
