import { ANNOTATIONS } from './annotations.js';
import type { BuildSubject } from './build-variables.js';
import type { Digest, DocumentReader } from './documents.js';
import type { ClusterInfo } from './events/values.js';
import type { Context } from './events/watching.js';
import { fingerprint } from '../lib/json.js';
import { applicationViolations, type Project } from './policy/project.js';
import { readApplicationSpec } from './policy/read-spec.js';
import type { Settings } from './policy/settings.js';
import type { Tracker } from './policy/tracking.js';
import { type ApplicationDocument, type ApplicationSpec, projectNameOf, sourcesOf } from './spec/application.js';
import type { Source } from './spec/source.js';
import { type ApplicationId, instanceName } from './streams.js';

export interface Subject {
  id: ApplicationId;
  controlNamespace: string;
  application: Digest<ApplicationDocument>;
  context: Context;
}

/** A valid Application that its project allows, with all that comparing or syncing it depends on. */
export interface Setup extends Subject {
  instance: string;
  document: ApplicationDocument;
  spec: ApplicationSpec;
  sources: Source[];
  options: string[];
  destinationNamespace: string;
  cluster: ClusterInfo;
  project: Project;
  settings: Settings;
}

export interface Problems {
  problems: string[];
}

// Documents are shared and never change, and a spec is read on every decision.
const specs = new WeakMap<ApplicationDocument, ReturnType<typeof readApplicationSpec>>();

export function specOf(document: ApplicationDocument): ReturnType<typeof readApplicationSpec> {
  const reading = specs.get(document) ?? readApplicationSpec(document.spec);
  specs.set(document, reading);
  return reading;
}

export function readSetup(
  subject: Subject,
  documents: DocumentReader,
  overrides: { sources?: Source[]; options?: string[] } = {},
): Setup | Problems {
  const { id, controlNamespace, context } = subject;
  const document = documents.read(subject.application);
  const reading = specOf(document);
  if ('problems' in reading) return reading;
  const { spec } = reading;

  const settings = documents.read(context.settings);
  if (settings.problems.length > 0) return { problems: settings.problems };
  if (!context.project) {
    return { problems: [`Application referencing project ${projectNameOf(spec)} which does not exist`] };
  }
  const { cluster } = context;
  if (!cluster) return { problems: [context.clusterProblem?.message ?? 'the destination cluster is unknown'] };

  const project = documents.read(context.project);
  const sources = overrides.sources ?? sourcesOf(spec);
  const destinationNamespace = spec.destination.namespace ?? '';
  const problems = applicationViolations(project, {
    ...id,
    controlNamespace,
    sources,
    cluster,
    destinationNamespace,
  });
  if (problems.length > 0) return { problems };

  const options = overrides.options ?? spec.syncPolicy?.syncOptions ?? [];
  const instance = instanceName(id, controlNamespace);
  const { application } = subject;
  return {
    id,
    controlNamespace,
    application,
    context,
    instance,
    document,
    spec,
    sources,
    options,
    destinationNamespace,
    cluster,
    project,
    settings,
  };
}

export function trackerOf({ settings, instance, destinationNamespace }: Setup): Tracker {
  return { tracking: settings.tracking, instance, destinationNamespace };
}

export function buildSubjectOf({ instance, spec, destinationNamespace }: Setup): BuildSubject {
  return { instance, project: projectNameOf(spec), destinationNamespace };
}

export function windowSubjectOf({ id, cluster, destinationNamespace }: Setup): {
  name: string;
  cluster: ClusterInfo;
  destinationNamespace: string;
} {
  return { name: id.name, cluster, destinationNamespace };
}

/** Changes whenever the same manifest and the same live object could compare otherwise. */
export function comparisonBasis({ context, options, spec, document, destinationNamespace }: Setup): string {
  return fingerprint([
    context.settings,
    context.project,
    context.cluster,
    destinationNamespace,
    options.toSorted(),
    spec.ignoreDifferences,
    document.metadata.annotations?.[ANNOTATIONS.migrationManager],
  ]);
}

/** Changes whenever the render has to be looked at again, though its inputs may then turn out the same. */
export function renderBasis({ application, context }: Subject, revisions: string[]): string {
  return fingerprint([application, context.settings, context.project, context.cluster, revisions]);
}
