import { LRUCache } from 'lru-cache';
import { evolve, foldedDocument } from '../../domain/application/evolve.js';
import { type ApplicationState, resourcesOf } from '../../domain/application/state.js';
import type { Event } from '../../domain/events/index.js';
import type { NoticeConfig } from '../../domain/notice/config.js';
import type { Notice } from '../../domain/notice/judge.js';
import { areOfOneDecision, isInherited, judgedTypes } from '../../domain/notice/moment.js';
import { isInScope } from '../../domain/policy/scope.js';
import { applicationOf, idOfStream, SET_STREAMS } from '../../domain/streams.js';
import { SegmentUnavailableError } from '../../infra/log/archive/archive.js';
import { DatabaseUnavailableError } from '../../infra/log/unavailable.js';
import { applicationAggregate } from '../application/load-state.js';
import { StreamFold } from '../store/fold.js';
import { eventsBefore } from './queries.js';
import { type JudgeDeps, TriggerJudge } from './trigger-judge.js';

/** Counted in resources, with ten more for each application. */
const CACHE_SIZE = 30_000;

export interface FinderDeps extends JudgeDeps {
  /** Those that hold for an object in a namespace, and have a service. */
  configsOf(namespace: string): NoticeConfig[];
}

/** Folds events in the log's order, and finds the notices that they call for. It appends and sends nothing. */
export class NoticeFinder {
  private readonly states = new LRUCache<string, ApplicationState>({ maxSize: CACHE_SIZE });
  private readonly triggers: TriggerJudge;
  private inherited: Event | undefined;

  constructor(private readonly deps: FinderDeps) {
    this.triggers = new TriggerJudge(deps);
  }

  /** `next` is the event after these, if there is one. Once this has thrown, the finder is not to be used again. */
  async take(events: Event[], next?: Event): Promise<Notice[]> {
    const { triggers } = this;
    const documents = this.deps.documents.open();
    const judged = events.filter(({ stream }) => this.configsFor(stream).length > 0);
    await documents.load(judged.map(foldedDocument));
    const found: Notice[][] = [];
    for (const [index, event] of events.entries()) {
      const { stream, type } = event;
      if (type === 'ProjectObserved') triggers.forgetProjects();
      const configs = this.configsFor(stream);
      if (configs.length === 0) {
        this.forget(stream);
        continue;
      }
      const notices = await this.isolating(stream, async () => {
        if (type === 'DeletionHeld') return triggers.judgeSet(event, configs);
        if (!applicationOf(stream)) return [];
        const state = await this.stateAt(stream, event.version - 1);
        const wasImported = this.wasImported(state, event);
        if (type === 'ApplicationObserved' && event.data.uid !== state.observed?.uid) triggers.beginAfresh(stream);
        await documents.load([foldedDocument(event)]);
        evolve(state, event, documents);
        const isJudged = judgedTypes(configs).includes(type) && !areOfOneDecision(event, events[index + 1] ?? next);
        return isJudged ? triggers.judge(state, event, configs, { wasImported }) : [];
      });
      found.push(notices);
      if (type === 'ApplicationRemoved') this.forget(stream);
    }
    return found.flat();
  }

  /** Judges an application's last moment again, now, if a condition reads the clock. `position` is how far `take` has come. */
  async tick(stream: string, position: number): Promise<Notice[]> {
    const configs = this.configsFor(stream);
    if (!configs.some(({ readsClock }) => readsClock) || this.triggers.isSettled(stream, configs)) return [];
    return this.judgeLast(stream, position, (event) => this.triggers.resumeAt(event, configs));
  }

  /** The notices of all the conditions that hold now, as if none had before. */
  holding(stream: string): Promise<Notice[]> {
    return this.judgeLast(stream, Number.MAX_SAFE_INTEGER - 1, () => this.triggers.beginAfresh(stream));
  }

  private judgeLast(stream: string, position: number, prepare: (event: Event) => void): Promise<Notice[]> {
    const { store, documents } = this.deps;
    const configs = this.configsFor(stream);
    return this.isolating(stream, async () => {
      const [event] = await eventsBefore(store.db, stream, judgedTypes(configs), Number.MAX_SAFE_INTEGER);
      // While events wait to be taken, today's clock beside an old moment would call a sync stuck that ended long ago.
      if (!event || event.position > position) return [];
      prepare(event);
      if (event.type === 'ApplicationRemoved') return [];
      const state = await this.fold(stream).load(() => documents.open(), event.version);
      return this.triggers.judge(state, event, configs, { now: new Date(), position });
    });
  }

  /** `state` is that before the event. The answer for the first event of a decision holds for its others. */
  private wasImported(state: ApplicationState, event: Event): boolean {
    const isSameDecision = this.inherited !== undefined && areOfOneDecision(this.inherited, event);
    this.inherited = isSameDecision || isInherited(state) ? event : undefined;
    return this.inherited !== undefined;
  }

  private configsFor(stream: string): NoticeConfig[] {
    const id = applicationOf(stream) ?? (stream.startsWith(SET_STREAMS) ? idOfStream(SET_STREAMS, stream) : null);
    return id && isInScope(this.deps.scope, id.namespace) ? this.deps.configsOf(id.namespace) : [];
  }

  private async stateAt(stream: string, version: number): Promise<ApplicationState> {
    const cached = this.states.get(stream);
    if (cached?.version === version) return cached;
    const state =
      version === 0
        ? applicationAggregate.initialState(stream)
        : await this.fold(stream).load(() => this.deps.documents.open(), version);
    this.states.set(stream, state, { size: Math.min(10 + Object.keys(resourcesOf(state)).length, CACHE_SIZE) });
    return state;
  }

  private fold(stream: string): StreamFold<ApplicationState> {
    return new StreamFold(this.deps.store, applicationAggregate, stream);
  }

  /** One damaged application must not keep the others from being judged. */
  private async isolating(stream: string, work: () => Promise<Notice[]>): Promise<Notice[]> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof DatabaseUnavailableError || error instanceof SegmentUnavailableError) throw error;
      this.forget(stream);
      this.deps.report(stream, 'its triggers could not be judged', error);
      return [];
    }
  }

  private forget(stream: string): void {
    this.states.delete(stream);
    this.triggers.forget(stream);
  }
}
