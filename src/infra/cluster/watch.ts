import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, textAt, valueAt } from '../../lib/json.js';
import { type GroupKind, type KubeObject, refOf, resourceKey } from '../../domain/resource.js';
import { isWarmingUp, type KubeResponse } from './client.js';
import { type Cluster, type ListOptions, selectorsOf } from './cluster.js';
import { type ApiResource, pathOf } from './discovery.js';
import { classify, RequestFailedError } from './failures.js';

/** The server sends a bookmark about once a minute, so a longer silence means a dead connection. */
const SILENCE_MS = 90_000;
const WATCH_SECONDS = 600;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

export interface WatchTarget extends GroupKind {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Listing {
  objects: KubeObject[];
  resourceVersion: string;
}

export interface WatchHandler {
  /** A list that was made a moment ago, to be used in place of the next. */
  takeListing?(): Listing | undefined;
  changed(object: KubeObject): void;
  deleted(object: KubeObject): void;
  /** A list begins. */
  listing?(): void;
  /** False ends the list before its next page. `listed` then has the keys so far, and the watch goes on as ever. */
  wantsRest?: ListOptions['wantsRest'];
  /**
   * A list is complete: these are the `resourceKey`s of all that exists, and each has gone to `changed`. A kind that
   * is not served is an empty list with the resourceVersion ''.
   */
  listed(keys: Set<string>, resourceVersion: string): void;
  /** Changes may be missed from now until the next `listed`. */
  failed(error: Error): void;
}

export function watchKind(
  cluster: Cluster,
  target: WatchTarget,
  handler: WatchHandler,
  silenceMs = SILENCE_MS,
): { stop(): void } {
  const stopping = new AbortController();
  void new Watch(cluster, target, handler, stopping.signal, silenceMs).run();
  return { stop: () => stopping.abort() };
}

class Watch {
  private resourceVersion = '';
  private pauseMs = FIRST_PAUSE_MS;
  private reportedUnserved = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly target: WatchTarget,
    private readonly handler: WatchHandler,
    private readonly signal: AbortSignal,
    private readonly silenceMs: number,
  ) {}

  async run(): Promise<void> {
    while (!this.signal.aborted) {
      try {
        await this.listAndFollow();
      } catch (error) {
        if (this.signal.aborted) return;
        this.reportedUnserved = false;
        this.handler.failed(error instanceof Error ? error : new Error(String(error)));
      }
      await this.pause();
    }
  }

  private async listAndFollow(): Promise<void> {
    const api = await this.cluster.discovery.find(this.target.group, this.target.kind);
    this.signal.throwIfAborted();
    if (!api) {
      if (!this.reportedUnserved) this.handler.listed(new Set(), '');
      this.reportedUnserved = true;
      return;
    }
    this.reportedUnserved = false;
    try {
      await this.list(api);
      while (await this.follow(api)) await this.pause();
    } catch (error) {
      if (!(error instanceof RequestFailedError) || error.failure.code !== 404) throw error;
      await this.cluster.discovery.refresh();
      if (this.cluster.discovery.known(api.group, api.kind, api.version)) throw error;
    }
  }

  private async list(api: ApiResource): Promise<void> {
    const keys = new Set<string>();
    const options = { signal: this.signal, wantsRest: this.handler.wantsRest, ...this.target };
    this.handler.listing?.();
    const visit = (object: KubeObject): void => {
      this.signal.throwIfAborted();
      keys.add(resourceKey(refOf(object)));
      this.handler.changed(object);
    };
    const made = this.handler.takeListing?.();
    made?.objects.forEach(visit);
    this.resourceVersion = made?.resourceVersion ?? (await this.cluster.forEach(api, options, visit));
    this.signal.throwIfAborted();
    this.handler.listed(keys, this.resourceVersion);
  }

  /** Follows one connection to its end, and tells whether another can go on from there. */
  private async follow(api: ApiResource): Promise<boolean> {
    const query = {
      ...selectorsOf(this.target),
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.resourceVersion,
      timeoutSeconds: String(Math.round(WATCH_SECONDS * (1 + Math.random()))),
    };
    const request = {
      method: 'GET',
      path: pathOf(api, this.target.namespace ?? ''),
      query,
      signal: this.signal,
    } as const;
    const openedAtMs = performance.now();
    let ending: KubeResponse | undefined;
    const refusal = await this.cluster.client.stream(request, this.silenceMs, (event) => {
      this.signal.throwIfAborted();
      ending ??= this.receive(event);
    });
    this.signal.throwIfAborted();
    if (performance.now() - openedAtMs > LONGEST_PAUSE_MS) this.pauseMs = FIRST_PAUSE_MS;
    const response = refusal ?? ending;
    if (!response || isWarmingUp(response.body)) return true;
    if (response.status === 410) return false;
    throw new RequestFailedError(`watch of ${api.plural}`, classify(response, api));
  }

  /** Gives back an error event, as the response that it stands for. */
  private receive(event: Json): KubeResponse | undefined {
    const type = textAt(event, 'type');
    const object = valueAt(event, 'object') as KubeObject;
    if (type === 'ERROR') return { status: Number(valueAt(object, 'code') ?? 500), body: object, warnings: [] };
    if (type === 'DELETED') this.handler.deleted(object);
    else if (type !== 'BOOKMARK') this.handler.changed(object);
    this.resourceVersion = object.metadata.resourceVersion ?? this.resourceVersion;
    return undefined;
  }

  private async pause(): Promise<void> {
    const durationMs = this.pauseMs * (0.5 + Math.random() / 2);
    this.pauseMs = Math.min(this.pauseMs * 2, LONGEST_PAUSE_MS);
    await Promise.allSettled([sleep(durationMs, undefined, { signal: this.signal })]);
  }
}
