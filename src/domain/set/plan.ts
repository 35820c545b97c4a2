import { fingerprint } from '../../lib/json.js';
import type { DocumentReader } from '../documents.js';
import type { SetSettings } from '../events/sets.js';
import type { ApplicationDocument } from '../spec/application.js';
import type { Destinations, GeneratedApplication } from './records.js';
import { readSetSetup, type SetSetup } from './spec.js';
import { type Member, named, ownedMembers, type SetState } from './state.js';

export interface Wanted {
  application: GeneratedApplication;
  /** Changes whenever the same live Application could compare otherwise. */
  basis: string;
  member?: Member;
}

/** How a set's live Applications stand to what it generates. Policies and guards are not applied yet. */
export interface Plan {
  generated: GeneratedApplication[];
  missing: Wanted[];
  uncompared: Wanted[];
  differing: Wanted[];
  /** Owned, and not generated any more. */
  dropped: [name: string, member: Member][];
  /** Why some are left alone. */
  problems: { name: string; message: string }[];
  /** Whether the names that were generated may not be the ones that were meant. */
  isInDoubt: boolean;
}

/** The blobs that deciding reads. */
export function setDocuments({ observed, context, generation }: SetState): string[] {
  return [observed?.set, context?.destinations, generation?.applications].filter((digest) => digest !== undefined);
}

export function setupOf(
  { observed, context }: SetState,
  documents: DocumentReader,
): { document: ApplicationDocument; setup: SetSetup | { problems: string[] } } | null {
  if (!observed || !context) return null;
  const document = documents.read(observed.set);
  return { document, setup: readSetSetup(document, context.settings) };
}

export function planOf(state: SetState, setup: SetSetup, documents: DocumentReader): Plan | null {
  const { generation, context } = state;
  if (!generation || !context) return null;
  const generated = documents.read(generation.applications);
  const destinations = documents.read(context.destinations);
  const { spec, settings } = setup;
  const rules = fingerprint([
    spec.preservedFields,
    spec.ignoreApplicationDifferences,
    settings.preservedAnnotations,
    settings.preservedLabels,
  ]).slice(0, 8);

  const names = new Set(generated.map(({ name }) => name));
  const plan: Plan = {
    generated,
    missing: [],
    uncompared: [],
    differing: [],
    dropped: ownedMembers(state).filter(([name, { live }]) => !live.deleting && !names.has(name)),
    problems: [],
    isInDoubt: generated.some(({ problem }) => problem !== undefined),
  };
  for (const application of generated) {
    const { name, manifest } = application;
    const member = named(state.members, name);
    const wanted = { application, member, basis: `${manifest.slice(-24)}-${rules}` };
    const comparison = member?.comparison?.basis === wanted.basis ? member.comparison : undefined;
    const message = problemOf(application, destinations, member?.live.owned) ?? comparison?.problem;
    if (message !== undefined) plan.problems.push({ name, message });
    else if (!member) plan.missing.push(wanted);
    else if (member.live.deleting) continue;
    else if (!comparison) plan.uncompared.push(wanted);
    else if (comparison.differences.length > 0) plan.differing.push(wanted);
  }
  return plan;
}

/** Why an Application is neither made nor changed. `isOwned` is undefined if none of its name exists. */
export function problemOf(
  { name, problem, project, destination }: Pick<GeneratedApplication, 'name' | 'problem' | 'project' | 'destination'>,
  { projects, clusters }: Destinations,
  isOwned: boolean | undefined,
): string | undefined {
  if (problem !== undefined) return problem;
  if (isOwned === false) return `Application ${name} exists and is not owned by this set, so it is left alone`;
  if (!projects.includes(project)) return `Application ${name} references project ${project} which does not exist`;
  const { server, name: clusterName } = destination;
  if (!server === !clusterName) return `Application ${name} needs a destination with either a server or a name`;
  const address = server?.replace(/\/$/, '');
  return clusters.some((cluster) => (server ? cluster.server === address : cluster.name === clusterName))
    ? undefined
    : `Application ${name} has the destination ${server || clusterName}, which no cluster Secret describes`;
}

export function needsApproval(removed: number, of: number, threshold: SetSettings['deletionThreshold']): boolean {
  return removed >= threshold.count && removed * 100 > of * threshold.percent;
}
