import { isDriven } from '../../domain/application/state.js';
import { ACTORS, type Event, type EventType } from '../../domain/events/index.js';
import { type GraphNode, observeDependencies } from '../../domain/guard-rails/dependencies.js';
import { type ApplicationId, applicationOf, applicationStream, qualifiedName } from '../../domain/streams.js';
import { sameJson } from '../../lib/json.js';
import { pause } from '../../lib/pause.js';
import { Pool } from '../../lib/pool.js';
import { graphNodeOf } from '../../streams/application/graph.js';
import { shardOfStream } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

const AFTER_FAULT_MS = 1_000;
const CHANGE_THE_GRAPH = new Set<EventType>(['ApplicationObserved', 'ContextObserved', 'ApplicationRemoved']);
const CHANGE_READINESS = new Set<EventType>([
  'RevisionObserved',
  'RevisionFailed',
  'StatusChanged',
  'OperationStarted',
  'OperationSucceeded',
  'OperationFailed',
]);

/** Tells each application how its dependencies stand, whenever their events or its own change that. */
export class Dependencies {
  private readonly graph = new Map<string, GraphNode>();
  /** Those of the graph that depend on something. */
  private readonly dependents = new Set<GraphNode>();
  private readonly toRead = new Map<string, ApplicationId>();
  private readonly changed = new Set<string>();
  private readonly rounds = new Pool(1, () => this.round());

  constructor(private readonly watcher: WatchContext) {
    for (const { id } of watcher.deps.applications.all()) this.toRead.set(qualifiedName(id), id);
    this.rounds.wake('');
  }

  logged(events: Event[]): void {
    for (const { stream, type } of events) {
      const id = applicationOf(stream);
      if (id && CHANGE_THE_GRAPH.has(type)) this.toRead.set(qualifiedName(id), id);
      if (id && CHANGE_READINESS.has(type) && this.dependents.size > 0) this.changed.add(qualifiedName(id));
    }
    if (this.toRead.size + this.changed.size > 0) this.rounds.wake('');
  }

  lookAtAll(): void {
    for (const { state } of this.dependents) this.changed.add(qualifiedName(state.id));
    this.rounds.wake('');
  }

  stop(): Promise<void> {
    return this.rounds.close();
  }

  private async round(): Promise<void> {
    const { deps, ended, logger } = this.watcher;
    const [toRead, changed] = [new Map(this.toRead), new Set(this.changed)];
    this.toRead.clear();
    this.changed.clear();
    try {
      await Promise.all([...toRead].map(([name, id]) => this.read(name, id)));
      // A change to the graph may make or break a cycle anywhere.
      const concerned = [...this.dependents].filter(
        ({ state, dependsOn }) =>
          toRead.size > 0 || [qualifiedName(state.id), ...dependsOn].some((name) => changed.has(name)),
      );
      // What is recorded must be folded in before the next round compares with it.
      if (await this.record(concerned)) await deps.applications.catchUp();
    } catch (err) {
      if (ended.aborted) return;
      logger.debug({ err }, 'Could not record the dependencies');
      await pause(AFTER_FAULT_MS, ended);
      for (const [name, id] of toRead) this.toRead.set(name, id);
      for (const name of changed) this.changed.add(name);
      this.rounds.wake('');
    }
  }

  private async read(name: string, id: ApplicationId): Promise<void> {
    const { applications, documents } = this.watcher.deps;
    const state = applications.get(id);
    const node = state && (await graphNodeOf(state, documents));
    const known = this.graph.get(name);
    if (known) this.dependents.delete(known);
    if (node) this.graph.set(name, node);
    else this.graph.delete(name);
    if (node?.dependsOn.length) this.dependents.add(node);
  }

  private async record(nodes: GraphNode[]): Promise<boolean> {
    const appends: Promise<unknown>[] = [];
    // The one to refresh may be another watcher's, so it is asked under the shard of the one that waits for it.
    const refreshed = new Map<GraphNode, string>();
    const origin = { actor: ACTORS.watcher };
    for (const node of nodes) {
      const { id, observed, dependencies } = node.state;
      const stream = applicationStream(id);
      if (!this.watcher.serves(stream)) continue;
      // One that is about to be read again would be judged by what it no longer says.
      if (!observed || !isDriven(node.state) || this.toRead.has(qualifiedName(id))) continue;
      const found = observeDependencies(node, this.graph);
      const data = { application: observed.application, ...found.data };
      if (!sameJson(data, dependencies))
        appends.push(this.watcher.recorder(stream).append([{ type: 'DependenciesObserved', data }], origin));
      for (const other of found.toRefresh) refreshed.set(other, shardOfStream(stream));
    }
    for (const [{ state }, shard] of refreshed) {
      const refresh = { type: 'RefreshRequested', data: { hard: false, cause: 'poll' } } as const;
      appends.push(this.watcher.recorder(applicationStream(state.id), shard).append([refresh], origin));
    }
    return (await Promise.all(appends)).length > 0;
  }
}
