import { setImmediate } from 'node:timers/promises';
import { subjectOf } from '../../domain/application/reconcile-stage.js';
import { isFollowed } from '../../domain/application/state.js';
import { ACTORS, type Draft, type Event } from '../../domain/events/index.js';
import { sameJson } from '../../lib/json.js';
import { Pool, type Slot } from '../../lib/pool.js';
import { orphanPolicy, permitsRepository } from '../../domain/policy/project.js';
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
const ORIGIN = { actor: ACTORS.watcher };
/** A poll that waits for its repository costs nothing, so it soon makes room. */
const POLLS = { parallel: 64, patienceMs: 100 };
/** A search lists every kind in a namespace, and its requests share a queue with the writes. */
const SEARCHES = { parallel: 4, patienceMs: 5_000 };

interface Round {
  notBefore: number;
  orphans: OrphanSearch;
}

/**
 * Looks for what no watch can tell: new revisions, and orphans. The applications of a repository share one listing.
 * A new revision is only pointed out; the worker resolves it again, so that one writer puts the revisions in order.
 */
export class Poller {
  private readonly polls = new Pool(POLLS.parallel, (stream, { urgent }, slot) => this.poll(stream, urgent, slot));
  /** By the cluster's server, so that a silent one holds up no other. */
  private readonly searches = new Map<string, Pool>();
  /** For each stream in one of the pools, the latest round that has asked for it. */
  private readonly rounds = { polls: new Map<string, Round>(), searches: new Map<string, Round>() };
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
    const round = { notBefore: Date.now(), orphans: new OrphanSearch(applications.all()) };
    for (const { id } of states.filter(isFollowed)) {
      const stream = applicationStream(id);
      this.rounds.polls.set(stream, round);
      this.polls.wake(stream, { urgent: this.soon.has(stream) });
    }
    this.soon.clear();
  }

  private poll(stream: string, urgent: boolean | undefined, slot: Slot): Promise<void> {
    return this.withJob(stream, this.rounds.polls, async (job, round) => {
      const { server } = job.setup.cluster;
      if (orphanPolicy(job.setup.project) && this.watcher.watches(server)) {
        this.rounds.searches.set(stream, round);
        this.searchesOf(server).wake(stream, { urgent });
      }
      if (!this.watcher.serves(stream)) return;
      const refresh = await slot.leaveIfSlow(newRevision(job, round.notBefore), POLLS.patienceMs);
      if (refresh.length > 0) await job.recorder.append(refresh, ORIGIN);
    });
  }

  private searchesOf(server: string): Pool {
    const pool =
      this.searches.get(server) ?? new Pool(SEARCHES.parallel, (stream, _, slot) => this.search(stream, slot));
    this.searches.set(server, pool);
    return pool;
  }

  private search(stream: string, slot: Slot): Promise<void> {
    return this.withJob(stream, this.rounds.searches, async (job, { orphans }) => {
      const changes = await slot.leaveIfSlow(orphans.findChanges(job), SEARCHES.patienceMs);
      const shard = shardOfCluster(job.setup.cluster.server);
      if (changes.length > 0) await this.watcher.recorder(stream, shard).append(changes, ORIGIN);
    });
  }

  private async withJob(
    stream: string,
    rounds: Map<string, Round>,
    work: (job: Job, round: Round) => Promise<void>,
  ): Promise<void> {
    // With all at hand in memory, a whole fleet would else be polled before any request is answered.
    await setImmediate();
    const { deps, ended } = this.watcher;
    const [id, round] = [applicationOf(stream), rounds.get(stream)];
    rounds.delete(stream);
    const state = id && deps.applications.get(id);
    const subject = state && subjectOf(state, deps.scope.controlNamespace);
    if (!round || !subject || !isFollowed(state)) return;
    if (!this.watcher.serves(stream) && !this.watcher.watches(state.context?.cluster?.server ?? '')) return;
    try {
      const recorder = this.watcher.recorder(stream);
      await recorder.documents.load([subject.application, subject.context.settings, subject.context.project]);
      // A repository that the project does not permit is never contacted.
      const setup = readSetup(subject, recorder.documents);
      if (!('problems' in setup)) await work({ deps, recorder, state, setup }, round);
    } catch (err) {
      if (!ended.aborted) this.watcher.logger.debug({ err, stream }, 'Could not poll');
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
