import { sameJson } from '../../lib/json.js';
import type { Event } from '../events/index.js';
import type { LiveApplication, Progress } from '../events/sets.js';
import { isOlderVersion } from '../resource.js';
import { initialSetState, isOutdated, type Member, named, type RolloutStatus, type SetState } from './state.js';

/** Folds an event into the state, in place. It reads no blob, so a redaction never keeps a stream from loading. */
export function evolveSet(state: SetState, event: Event): void {
  const { version, time } = event;
  state.version = version;
  switch (event.type) {
    case 'ApplicationSetObserved':
      approve(state, event);
      state.observed = event.data;
      return outdate(state, version);
    case 'ApplicationSetRemoved':
      // A write in flight still gets its outcome.
      Object.assign(state, initialSetState(state.id), { version, intents: state.intents });
      return;
    case 'ApplicationSetContextObserved': {
      const { settings, clusters } = event.data;
      if (!sameJson([settings, clusters], [state.context?.settings, state.context?.clusters])) outdate(state, version);
      state.context = event.data;
      return;
    }
    case 'EventsLost':
      // Without a context nothing is decided, and the watcher records one along with the set as it is now.
      Object.assign(state, { gap: {}, context: null, generation: null, failure: null });
      for (const { held } of Object.values(state.members)) delete held?.approval;
      return outdate(state, version);
    case 'GenerationRequested':
      return outdate(state, version);
    case 'ApplicationsGenerated':
      state.generation = { version, time, ...event.data };
      if (state.gap && (state.gap.generated ??= event.data.applications) !== event.data.applications) endGap(state);
      state.failure = null;
      state.writeFailures = {};
      return;
    case 'GenerationFailed': {
      // A message may differ each time, and the waits between the tries must still grow.
      const since = state.failure && !isOutdated(state) ? state.failure.time : time;
      state.failure = { version, time: since, ...event.data };
      return;
    }
    case 'GeneratedApplicationsObserved':
      for (const { name, uid, live, progress } of event.data.applications) {
        const known = named(state.members, name)?.live;
        // Only a watch can be behind. What a worker reads counts even if it is older, as it is after a restore of etcd.
        if (live ? known && isOlderVersion(live.resourceVersion, known.resourceVersion) : known?.uid !== uid) continue;
        if (known?.digest !== live?.digest) delete state.writeFailures[name];
        const member = see(state, name, live);
        if (member) advance(member, progress, time);
      }
      return;
    case 'GeneratedApplicationsCompared':
      for (const { name, live, ...comparison } of event.data.applications) {
        const member = see(state, name, live);
        if (member) member.comparison = comparison;
      }
      return;
    case 'DeletionHeld':
      for (const { name, uid } of event.data.applications) {
        const member = named(state.members, name);
        if (member?.live.uid === uid) member.held = { since: time };
      }
      return;
    case 'DeletionWithdrawn':
      for (const name of event.data.applications) delete named(state.members, name)?.held;
      return;
    case 'SetDeletionApproved':
      for (const { name, uid } of event.data.applications) {
        const member = named(state.members, name);
        if (member?.held && member.live.uid === uid) member.held.approval ??= version;
      }
      return;
    case 'ApplicationWriteStarted':
      state.intents[event.data.resource.name] = event.data;
      return;
    case 'ApplicationWriteSucceeded':
      return succeed(state, event);
    case 'ApplicationWriteFailed':
      return fail(state, event);
    case 'ApplicationDryRunPassed':
      delete state.writeFailures[event.data.resource.name];
      return;
    default:
  }
}

function outdate(state: SetState, version: number): void {
  state.outdatedAt = version;
  state.writeFailures = {};
}

/**
 * An approval counts once, when it is seen, for the deletions that were waiting at its time. So one that is left on the
 * set, or dated far ahead, never covers a later accident. People write whole seconds.
 */
function approve(state: SetState, { data, version }: Event<'ApplicationSetObserved'>): void {
  const approvedAt = data.deletionApprovedAt;
  if (approvedAt === undefined || approvedAt === state.observed?.deletionApprovedAt) return;
  for (const { held } of Object.values(state.members)) {
    if (held && held.since.slice(0, 19) <= approvedAt.slice(0, 19)) held.approval ??= version;
  }
}

/** Gives the member, unless it is gone. */
function see(state: SetState, name: string, live: LiveApplication | null): Member | undefined {
  const known = named(state.members, name);
  if (!live) delete state.members[name];
  if (!live || !state.observed) return;
  const member = known?.live.uid === live.uid && known.live.owned === live.owned ? known : { live };
  if (member.live.digest !== live.digest) {
    delete member.comparison;
    delete member.progress;
  }
  member.live = live;
  return (state.members[name] = member);
}

function advance(member: Member, progress: Progress | undefined, time: string): void {
  if (!progress) return void delete member.progress;
  member.progress = progress;
  const { target, sync, health, busy } = progress;
  const before = member.rollout?.target === target ? member.rollout.status : undefined;
  let status: RolloutStatus = before ?? 'Waiting';
  if (status === 'Pending' || (status === 'Waiting' && sync === 'Synced')) status = 'Progressing';
  if (status === 'Progressing' && sync === 'Synced' && health === 'Healthy' && !busy) status = 'Healthy';
  if (status !== before) member.rollout = { status, since: time, target };
}

function succeed(state: SetState, { data, time }: Event<'ApplicationWriteSucceeded'>): void {
  const { name } = data.resource;
  const basis = named(state.intents, name)?.basis;
  delete state.intents[name];
  delete state.writeFailures[name];
  const member = see(state, name, data.live);
  // A CRD with a schema drops what it does not know. What it made of our manifest counts as that manifest.
  if (member && basis !== undefined && !data.inferred) member.comparison = { basis, differences: [] };
  if (member?.rollout && data.action === 'sync') member.rollout = { ...member.rollout, status: 'Pending', since: time };
}

function fail(state: SetState, { data, time }: Event<'ApplicationWriteFailed'>): void {
  const { resource, action, reason, message, live } = data;
  delete state.intents[resource.name];
  if (live !== undefined) see(state, resource.name, live);
  const count = (named(state.writeFailures, resource.name)?.count ?? 0) + 1;
  state.writeFailures[resource.name] = { action, reason, message, count, time };
}

/** Deletions that wait only because of the gap would go ahead without it. */
function endGap(state: SetState): void {
  const waits = Object.values(state.members).some(({ held }) => held && held.approval === undefined);
  if (!waits) delete state.gap;
}
