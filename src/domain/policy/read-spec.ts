import { isObject, valueAt, type Json } from '../../lib/json.js';
import { ApplicationSpec, SyncRequest, type Retry } from '../spec/application.js';
import type { Source } from '../spec/source.js';
import { parseDuration } from './duration.js';
import { readFields } from './read-fields.js';

interface SourceHolder {
  source?: Source;
  sources?: Source[];
}

const TOOLS = ['directory', 'helm', 'kustomize', 'plugin'] as const;

export function readApplicationSpec(
  raw: Json,
): { spec: ApplicationSpec; unknownFields: string[] } | { problems: string[] } {
  if ((valueAt(raw, 'sourceHydrator') ?? null) !== null) {
    return { problems: ['spec.sourceHydrator is not supported: point spec.source at the hydrated branch'] };
  }
  const fields = readFields(ApplicationSpec, raw, 'spec');
  if ('problems' in fields) return fields;
  const spec = withoutEmptyTools(fields.value);
  const problems = [
    ...(spec.source || spec.sources?.length ? [] : ['spec.source or spec.sources is required']),
    ...sourcesProblems(spec, 'spec'),
    ...destinationProblems(spec.destination),
    ...retryProblems(spec.syncPolicy?.retry, 'spec.syncPolicy.retry'),
  ];
  if (problems.length > 0) return { problems };
  return { spec, unknownFields: [...fields.unknownFields, ...strayPointers(spec)] };
}

export function readSyncRequest(raw: Json): { request: SyncRequest; unknownFields: string[] } | { problems: string[] } {
  const fields = readFields(SyncRequest, raw, 'operation');
  if ('problems' in fields) return fields;
  const request = { ...fields.value, sync: withoutEmptyTools(fields.value.sync) };
  const problems = [
    ...sourcesProblems(request.sync, 'operation.sync'),
    ...retryProblems(request.retry, 'operation.retry'),
  ];
  return problems.length > 0 ? { problems } : { request, unknownFields: fields.unknownFields };
}

/** A block that says nothing does not choose a tool. `plugin: {}` does: it asks for discovery. */
function withoutEmptyTools<T extends SourceHolder>(holder: T): T {
  const tidy = ({ directory, helm, kustomize, ...rest }: Source): Source => ({
    ...rest,
    ...(directory && !isZero(directory) && { directory }),
    ...(helm && !isZero(helm) && { helm }),
    ...(kustomize && !isZero(kustomize) && { kustomize }),
  });
  return {
    ...holder,
    ...(holder.source && { source: tidy(holder.source) }),
    ...(holder.sources && { sources: holder.sources.map(tidy) }),
  };
}

function isZero(block: object): boolean {
  return Object.entries(block).every(([key, value]: [string, unknown]) => {
    if (key === 'jsonnet' && isObject(value)) return isZero(value);
    return typeof value === 'object' && value !== null ? Object.keys(value).length === 0 : !value;
  });
}

function sourcesProblems({ source, sources }: SourceHolder, path: string): string[] {
  if (sources?.length) return sources.flatMap((one, index) => sourceProblems(one, `${path}.sources[${index}]`, true));
  return source ? sourceProblems(source, `${path}.source`, false) : [];
}

function sourceProblems(source: Source, path: string, mayBeRef: boolean): string[] {
  const problems: string[] = [];
  const tools = TOOLS.filter((tool) => source[tool]);
  if (!source.repoURL) problems.push(`${path}.repoURL is required`);
  if (!source.path && !source.chart && !(mayBeRef && source.ref) && !source.repoURL.startsWith('oci://')) {
    problems.push(`${path} needs ${mayBeRef ? 'path, chart or ref' : 'path or chart'}`);
  }
  if (source.chart && !source.targetRevision) problems.push(`${path}.targetRevision is required with a chart`);
  if (tools.length > 1) problems.push(`${path} may name one tool, but has ${tools.join(' and ')}`);
  return problems;
}

function destinationProblems({ server, name }: ApplicationSpec['destination']): string[] {
  if (server && name) return ['spec.destination may have server or name, but not both'];
  return server || name ? [] : ['spec.destination needs server or name'];
}

function retryProblems(retry: Retry | undefined, path: string): string[] {
  const backoff = retry?.backoff ?? {};
  const problems = (['duration', 'maxDuration'] as const)
    .filter((field) => parseDuration(backoff[field] || 0) === null)
    .map((field) => `${path}.backoff.${field} must be a duration such as 30s or 1h30m`);
  return (backoff.factor ?? 0) < 0 ? [...problems, `${path}.backoff.factor must not be negative`] : problems;
}

/** Argo CD passes over such a pointer, so an application that works there must not stop here. */
function strayPointers(spec: ApplicationSpec): string[] {
  return (spec.ignoreDifferences ?? []).flatMap((rule, index) =>
    rule.jsonPointers?.some((pointer) => !pointer.startsWith('/'))
      ? [`spec.ignoreDifferences[${index}].jsonPointers (an entry that does not start with /)`]
      : [],
  );
}
