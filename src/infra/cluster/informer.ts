import { LRUCache } from 'lru-cache';
import { type KubeObject, refOf, resourceKey } from '../../domain/resource.js';
import type { JsonObject } from '../../lib/json.js';
import type { Logger } from '../../lib/logger.js';
import type { Cluster } from './cluster.js';
import { watchKind, type WatchHandler, type WatchTarget } from './watch.js';

const FIELD_SETS_BYTES = 256 * 1024;

/** The current objects of one small kind. */
export class Informer {
  /** Resolves when the first list is complete. */
  readonly synced: Promise<void>;
  /** False until then, and from a failure until the next complete list. */
  healthy = false;
  private readonly objects = new Map<string, KubeObject>();
  /** Undefined once it is stopped. */
  private watch: { stop(): void } | undefined;
  private readonly awaitingList: (() => void)[] = [];
  private readonly fieldSets = new LRUCache<string, JsonObject>({ maxSize: FIELD_SETS_BYTES });
  private lastProblem?: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly target: WatchTarget,
    private readonly onChange: (object: KubeObject, deleted: boolean) => void,
    private readonly logger: Logger,
    takeListing?: WatchHandler['takeListing'],
  ) {
    this.synced = this.start(takeListing);
  }

  /** It is healthy, and no `relist` is under way. */
  get isCurrent(): boolean {
    return this.healthy && this.awaitingList.length === 0;
  }

  /** Resolves once it shows all that the cluster had before the call, however far behind its watch was. */
  async relist(): Promise<void> {
    if (!this.watch) return;
    this.watch.stop();
    await this.start();
  }

  get(namespace: string, name: string): KubeObject | undefined {
    return this.objects.get(resourceKey({ group: this.target.group, kind: this.target.kind, namespace, name }));
  }

  all(): KubeObject[] {
    return [...this.objects.values()];
  }

  stop(): void {
    this.watch?.stop();
    this.watch = undefined;
  }

  private start(takeListing?: WatchHandler['takeListing']): Promise<void> {
    this.watch = watchKind(this.cluster, this.target, {
      takeListing,
      changed: (object) => this.store(object),
      deleted: (object) => this.remove(object),
      listed: (keys) => {
        this.keepOnly(keys);
        for (const resolve of this.awaitingList.splice(0)) resolve();
      },
      failed: (error) => this.report(error),
    });
    return new Promise((resolve) => this.awaitingList.push(resolve));
  }

  private store(object: KubeObject): void {
    const key = resourceKey(refOf(object));
    const known = this.objects.get(key);
    if (known && known.metadata.uid !== object.metadata.uid) this.remove(known);
    else if (known && known.metadata.resourceVersion === object.metadata.resourceVersion) return;
    this.shareFieldSets(object);
    this.objects.set(key, object);
    this.notify(object, false);
  }

  /** Objects of one kind mostly have the same managed fields, which take as much memory as all the rest. */
  private shareFieldSets({ metadata }: KubeObject): void {
    for (const entry of metadata.managedFields ?? []) {
      if (!entry.fieldsV1) continue;
      const text = JSON.stringify(entry.fieldsV1);
      const known = this.fieldSets.get(text);
      if (known) entry.fieldsV1 = known;
      else this.fieldSets.set(text, entry.fieldsV1, { size: text.length });
    }
  }

  private remove(object: KubeObject): void {
    this.objects.delete(resourceKey(refOf(object)));
    this.notify(object, true);
  }

  /** A listener that chokes on one object must not cut off the changes of all the others. */
  private notify(object: KubeObject, deleted: boolean): void {
    try {
      this.onChange(object, deleted);
    } catch (err) {
      this.logger.error({ err, resource: resourceKey(refOf(object)) }, 'Could not handle a change');
    }
  }

  private keepOnly(keys: Set<string>): void {
    for (const [key, object] of this.objects) if (!keys.has(key)) this.remove(object);
    if (this.lastProblem) this.logger.info({ kind: this.target.kind }, 'Watching again');
    this.lastProblem = undefined;
    this.healthy = true;
  }

  private report({ message }: Error): void {
    if (message !== this.lastProblem) this.logger.warn({ kind: this.target.kind }, `Cannot watch: ${message}`);
    this.lastProblem = message;
    this.healthy = false;
  }
}
