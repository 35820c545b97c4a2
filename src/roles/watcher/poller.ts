import { subjectOf } from '../../domain/application/reconcile-stage.js';
import { type ApplicationState, isFollowed } from '../../domain/application/state.js';
import { ACTORS, type Draft, type Event } from '../../domain/events/index.js';
import { sameJson } from '../../lib/json.js';
import { permitsRepository } from '../../domain/policy/project.js';
import { buildSubjectOf, readSetup, renderBasis } from '../../domain/setup.js';
import { type ApplicationId, applicationOf, applicationStream } from '../../domain/streams.js';
import type { Job } from '../../streams/application/effects/job.js';
import { resolveRevisions } from '../../streams/application/effects/render.js';
import { revealedSources } from '../../streams/application/effects/sealed-sources.js';
import { SourceError } from '../../infra/sources/source-error.js';
import { OrphanSearch } from './orphans.js';
import { shardOfCluster } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

const DEFAULT_INTERVAL_MS = 60_000;

/**
 * Looks for what no watch can tell: new revisions, and orphans. The applications of a repository share one listing.
 * A new revision is only pointed out; the worker resolves it again, so that one writer puts the revisions in order.
 */
export class Poller {
  private readonly underway = new Set<string>();
  private readonly soon = new Map<string, ApplicationId>();
  private lastRoundMs = -Infinity;

  constructor(private readonly watcher: WatchContext) {}

  pollSoon(id: ApplicationId): void {
    this.soon.set(applicationStream(id), id);
  }

  /** The last holder of a shard may have been about to poll. */
  pollAllSoon(): void {
    this.lastRoundMs = -Infinity;
  }

  /** A refresh also looks for orphans, and the watcher that serves it may not be the one that has the cluster. */
  logged(events: Event[]): void {
    for (const { type, data, stream } of events) {
      const id = type === 'RefreshRequested' && data.cause === 'annotation' && applicationOf(stream);
      if (id && !this.watcher.serves(stream)) this.pollSoon(id);
    }
  }

  tick(): void {
    const { applications } = this.watcher.deps;
    const intervalMs =
      this.watcher.pollIntervalMs ?? this.watcher.snapshot().settings.value.pollIntervalMs ?? DEFAULT_INTERVAL_MS;
    const isRound = intervalMs > 0 && performance.now() - this.lastRoundMs >= intervalMs;
    if (!isRound && this.soon.size === 0) return;
    if (isRound) this.lastRoundMs = performance.now();

    const states = isRound ? applications.all() : [...this.soon.values()].flatMap((id) => applications.get(id) ?? []);
    this.soon.clear();
    const round = { notBefore: Date.now(), orphans: new OrphanSearch(applications.all()) };
    for (const state of states.filter(isFollowed)) void this.poll(state, round);
  }

  private async poll(state: ApplicationState, round: { notBefore: number; orphans: OrphanSearch }): Promise<void> {
    const { deps, ended } = this.watcher;
    const stream = applicationStream(state.id);
    const subject = subjectOf(state, deps.scope.controlNamespace);
    const server = state.context?.cluster?.server ?? '';
    const [serves, watches] = [this.watcher.serves(stream), this.watcher.watches(server)];
    if (!subject || !(serves || watches) || this.underway.has(stream)) return;
    this.underway.add(stream);
    try {
      const recorder = this.watcher.recorder(stream);
      await recorder.documents.load([subject.application, subject.context.settings, subject.context.project]);
      // A repository that the project does not permit is never contacted.
      const setup = readSetup(subject, recorder.documents);
      if ('problems' in setup) return;
      const job = { deps, recorder, state, setup };
      const origin = { actor: ACTORS.watcher };
      const refresh = serves ? await newRevision(job, round.notBefore) : [];
      if (refresh.length > 0) await recorder.append(refresh, origin);
      const orphans = watches ? await round.orphans.findChanges(job) : [];
      if (orphans.length > 0) await this.watcher.recorder(stream, shardOfCluster(server)).append(orphans, origin);
    } catch (err) {
      if (!ended.aborted) this.watcher.logger.debug({ err, stream }, 'Could not poll');
    } finally {
      this.underway.delete(stream);
    }
  }
}

async function newRevision(job: Job, notBefore: number): Promise<Draft[]> {
  const { state } = job;
  const before = state.resolution;
  if (!before || before.asOf < state.refresh.version) return [];
  const revisions = await revealedSources(job)
    .then((sources) => resolveRevisions(job, sources, notBefore))
    .catch((error: unknown) => {
      if (error instanceof SourceError) return [];
      throw error;
    });
  const hasNewBase = revisions.length > 0 && (await haveBasesMoved(job, notBefore));
  const isKnown =
    (sameJson(revisions, state.resolution?.revisions) && !hasNewBase) ||
    (state.resolution?.asOf ?? 0) < state.refresh.version;
  return isKnown ? [] : [{ type: 'RefreshRequested', data: { hard: false, cause: 'poll' } }];
}

async function haveBasesMoved(job: Job, notBefore: number): Promise<boolean> {
  const { state, setup, deps } = job;
  const { remoteBases, render, resolution, refresh } = state;
  // While a render is owed or fails, the worker looks at the bases itself, and a refresh at each poll would fill the log.
  if (!remoteBases || remoteBases.asOf < refresh.version) return false;
  const basis = renderBasis(setup, resolution?.revisions ?? []);
  if (render?.basis !== basis || state.renderFailure?.basis === basis) return false;
  const moved = await deps.sources.haveBasesMoved(await revealedSources(job), remoteBases.bases, {
    project: buildSubjectOf(setup).project,
    notBefore,
    permitsRepository: (url) => permitsRepository(setup.project, url),
  });
  return moved && state.remoteBases === remoteBases;
}
