import { Inject, Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { hasSkipReconcile } from '../../domain/annotations.js';
import { type ApplicationState, isDriven } from '../../domain/application/state.js';
import { ACTORS, type DataOf } from '../../domain/events/index.js';
import { statusManagerOf, tracesIn } from '../../domain/gap/witness.js';
import { parseLabelSelector } from '../../domain/label-selector.js';
import { isInScope, namespacesToWatch } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import { ownerOf } from '../../domain/set/live.js';
import * as streams from '../../domain/streams.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import type { Listing } from '../../infra/cluster/watch.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { FencedError } from '../../infra/log/event-log.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { groupBy } from '../../lib/group-by.js';
import { LOGGER, type Logger, messageOf } from '../../lib/logger.js';
import { pause } from '../../lib/pause.js';
import { Readiness } from '../../lib/readiness.js';
import { earliest } from '../../lib/time.js';
import { loadState } from '../application/load-state.js';
import { VanishedApplications } from '../application/vanished.js';
import { loadSet } from '../set/load-set.js';
import { DocumentCache } from '../store/documents.js';
import { Recorders } from '../store/recorder.js';
import { lostUntil, type StreamTrace, unmatched } from './lost-events.js';

const PARALLEL = 16;
const TRACES_PER_QUERY = 1_000;
const RETRY_MS = 1_000;

type Options = Pick<ServeOptions, 'scope' | 'roles' | 'observe' | 'takeOver' | 'selector'>;

interface Listed {
  uid: string | undefined;
  /** We would drive it, if the log does not have it yet. */
  isMeantForUs: boolean;
}

/** Compares the Applications with the log once, before this process decides or records anything from that log. */
@Injectable()
export class GapCheck {
  private checking: Promise<void> | undefined;
  private readonly closing = new AbortController();
  private problem: string | null = null;
  private listed = new Map<string, Listed>();
  /** The version of each application's stream before the listing began. */
  private versions = new Map<string, number>();
  /** By namespace, for this process's watcher. A large fleet takes the API server seconds to list. */
  private readonly listings = new Map<string | undefined, Listing>();
  /** The log's head before the listing began. */
  head = 0;

  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly clusters: Clusters,
    private readonly documents: DocumentCache,
    private readonly recorders: Recorders,
    private readonly vanished: VanishedApplications,
    @Inject(SERVE_OPTIONS) private readonly options: Options,
    private readonly readiness: Readiness,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  /** Resolves when any gap is on record. It tries until it can tell, and never rejects. */
  done(): Promise<void> {
    return (this.checking ??= this.keepTrying());
  }

  takeListing(namespace: string | undefined): Listing | undefined {
    const listing = this.listings.get(namespace);
    this.listings.delete(namespace);
    return listing;
  }

  onModuleDestroy(): void {
    this.closing.abort();
  }

  private async keepTrying(): Promise<void> {
    this.problem = 'it has not compared the Applications with the log yet';
    this.readiness.add('log', () => this.problem);
    while (!this.closing.signal.aborted) {
      try {
        await this.check();
        this.vanished.note(this.versions, this.listed);
        this.problem = null;
        return;
      } catch (error) {
        const problem = `it cannot compare the Applications with the log: ${messageOf(error)}`;
        // A fence means that another process has appended meanwhile, most likely the same finding.
        if (problem !== this.problem && !(error instanceof FencedError))
          this.logger.warn(`Not syncing yet: ${problem}`);
        this.problem = problem;
        await pause(RETRY_MS, this.closing.signal);
      }
    }
    // The process is stopping, and nothing may begin.
    return new Promise(() => undefined);
  }

  private async check(): Promise<void> {
    const { log, db } = this.store;
    this.head = await log.head();
    const recorded = await log.streams(streams.APPLICATION_STREAMS);
    this.versions = new Map(recorded.map(({ stream, version }) => [stream, version]));
    // The cluster is read before the log, so that a status can only be ahead of a log that has lost something.
    const traces = await this.list();
    const suspects: StreamTrace[] = [];
    for (let start = 0; start < traces.length; start += TRACES_PER_QUERY)
      suspects.push(...(await unmatched(db, traces.slice(start, start + TRACES_PER_QUERY))));

    const found = await pLimit(PARALLEL).map(
      groupBy(suspects, ({ stream }) => stream),
      async ([stream, own]) => {
        const state = await this.load(stream);
        const { uid, isMeantForUs } = this.listed.get(stream) ?? {};
        const isOnRecord = state.present && state.observed?.uid === uid;
        const until = (isOnRecord ? isDriven(state) : isMeantForUs) && lostUntil(own, state);
        return until ? [{ stream, until, own, isOnRecord }] : [];
      },
    );
    const witnesses = found.flat();
    const [until] = witnesses
      .map((witness) => witness.until)
      .sort()
      .reverse();
    if (!until) return;

    // The witnesses come last, so that the next start finds the gap again if this one is cut short.
    await this.recordGap(this.head, { until, applications: witnesses.length });
    await pLimit(PARALLEL).map(
      witnesses.filter(({ isOnRecord }) => isOnRecord),
      ({ stream, own }) => this.markApplication(stream, (state) => lostUntil(own, state)),
    );
  }

  private async list(): Promise<StreamTrace[]> {
    const { scope, roles } = this.options;
    const { local } = this.clusters;
    const isMeantForUs = await this.judge();
    const api = await local.discovery.find('argoproj.io', 'Application');
    const traces: StreamTrace[] = [];
    this.listed = new Map();
    const take = (application: KubeObject): void => {
      const { namespace = '', name = '', uid } = application.metadata;
      if (!isInScope(scope, namespace)) return;
      const stream = streams.applicationStream({ namespace, name });
      this.listed.set(stream, { uid, isMeantForUs: isMeantForUs(application) });
      for (const trace of tracesIn(application, statusManagerOf(scope.controlNamespace)))
        traces.push({ stream, ...trace });
    };
    if (!api) return traces;
    for (const namespace of namespacesToWatch(scope)) {
      const objects: KubeObject[] = [];
      const resourceVersion = await local.forEach(api, { namespace }, (application) => {
        take(application);
        if (roles.includes('watcher')) objects.push(application);
      });
      this.listings.set(namespace, { objects, resourceVersion });
    }
    return traces;
  }

  /** Another installation may share the control namespace. Only a watcher has the flags that say which Applications are whose. */
  private async judge(): Promise<(application: KubeObject) => boolean> {
    const { roles, selector, takeOver, observe } = this.options;
    const sets = new Set((await this.store.log.streams(streams.SET_STREAMS)).map(({ stream }) => stream));
    const matches = selector === undefined ? undefined : parseLabelSelector(selector);
    return (application) => {
      const { labels, namespace = '' } = application.metadata;
      if (observe) return true;
      if (roles.includes('watcher')) return matches ? matches(labels) : takeOver || !hasSkipReconcile(application);
      return sets.has(streams.setStream({ namespace, name: ownerOf(application)?.name ?? '' }));
    };
  }

  /** No status tells how far a running operation had come, or what a set last generated. So in a gap, none is trusted. */
  private async recordGap(head: number, gap: Omit<DataOf<'LogGapFound'>, 'since'>): Promise<void> {
    const { log, db } = this.store;
    const { until } = gap;
    const [system] = await log.streams(streams.SYSTEM_STREAM);
    const [last] = await db.query<{ time: Date; data: DataOf<'LogGapFound'> }>(
      "SELECT time, data FROM events WHERE type = 'LogGapFound' ORDER BY position DESC LIMIT 1",
    );
    if (last && (last.data.until === until || last.time.toISOString() > until)) return;

    // Whoever may edit one Application can forge its status, and a time far ahead would hide the others' next gap.
    const passed = earliest(until, new Date().toISOString()) ?? until;
    const inScope = (prefix: string) => (stream: string) =>
      isInScope(this.options.scope, streams.idOfStream(prefix, stream).namespace);
    const isUnderway = ({ operation, queue }: ApplicationState): boolean => operation !== null || queue.length > 0;
    await pLimit(PARALLEL).map([...this.versions.keys()].filter(inScope(streams.APPLICATION_STREAMS)), (stream) =>
      this.markApplication(stream, (state) => (isUnderway(state) && !state.gap?.isUnseen ? passed : undefined)),
    );
    const sets = (await log.streams(streams.SET_STREAMS)).map(({ stream }) => stream);
    for (const stream of sets.filter(inScope(streams.SET_STREAMS))) {
      const { context, version } = await loadSet(
        this.store,
        this.documents,
        streams.idOfStream(streams.SET_STREAMS, stream),
      );
      if (context) await this.mark(stream, version, passed);
    }

    const [before] = await db.query<{ time: Date }>(
      "SELECT time FROM events WHERE position <= $1 AND time < $2::timestamptz + interval '1 second' ORDER BY position DESC LIMIT 1",
      [head, until],
    );
    const data = { since: this.versions.size > 0 ? (before?.time.toISOString() ?? null) : null, ...gap };
    await this.recorders
      .open(streams.SYSTEM_STREAM, { version: system?.version ?? 0 })
      .append([{ type: 'LogGapFound', data }], { actor: ACTORS.synclog });
    this.logger.warn(
      data,
      'The database was restored or is new: Applications tell of events that it lacks. They are synced, but nothing is pruned or deleted. ' +
        'Look at `synclog app list`, then run `synclog app resume --all --deletions`',
    );
  }

  private async markApplication(
    stream: string,
    untilOf: (state: ApplicationState) => string | undefined,
  ): Promise<void> {
    const state = await this.load(stream);
    const until = untilOf(state);
    if (until) await this.mark(stream, state.version, until);
  }

  private async mark(stream: string, version: number, until: string): Promise<void> {
    await this.recorders
      .open(stream, { version })
      .append([{ type: 'EventsLost', data: { until } }], { actor: ACTORS.synclog });
  }

  private load(stream: string): Promise<ApplicationState> {
    return loadState(this.store, streams.idOfStream(streams.APPLICATION_STREAMS, stream), () => this.documents.open());
  }
}
