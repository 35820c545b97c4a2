import pLimit from 'p-limit';
import { type KubeObject, refOf, resourceKey, type ResourceRef } from '../../domain/resource.js';
import type { Cluster } from '../../infra/cluster/cluster.js';
import { pause } from '../../lib/pause.js';
import { ForeignLoad } from './foreign-load.js';

const PARALLEL = 8;
/** For fewer objects, a list of their namespace risks more than it can save. */
const WORTH_A_LIST = 50;
const AFTER_FAULT_MS = 2_000;

export interface ReadListener {
  /** Null if there is no such object. */
  read(key: string, object: KubeObject | null): void;
  failed(error: unknown): void;
}

/** Reads objects of one kind by name, or many of one namespace by a list. It tries until each is read or called off. */
export class ObjectReads {
  private readonly wanted = new Map<string, ResourceRef>();
  private readonly limit = pLimit(PARALLEL);
  private unsent: ResourceRef[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly listener: ReadListener,
  ) {}

  ask(key: string, resource: ResourceRef): void {
    if (this.wanted.has(key)) return;
    // A copy of its own tells this request from an earlier one for the key, whose answer may be too old.
    const ref = { ...resource };
    this.wanted.set(key, ref);
    if (this.unsent.push(ref) === 1) setImmediate(() => this.send());
  }

  callOff(key: string): void {
    this.wanted.delete(key);
  }

  callOffAll(): void {
    this.wanted.clear();
  }

  private send(): void {
    const byNamespace = new Map<string, Map<string, ResourceRef>>();
    for (const ref of this.unsent) {
      const refs = byNamespace.get(ref.namespace) ?? new Map<string, ResourceRef>();
      byNamespace.set(ref.namespace, refs.set(resourceKey(ref), ref));
    }
    this.unsent = [];
    for (const refs of byNamespace.values()) void this.readAll(refs);
  }

  private async readAll(refs: Map<string, ResourceRef>): Promise<void> {
    // What a failed list has left out is read by name, and any lasting fault is told of there.
    if (refs.size >= WORTH_A_LIST) await this.limit(() => this.list(refs)).catch(() => undefined);
    await Promise.all([...refs].map(([key, ref]) => this.readOne(key, ref)));
  }

  private async list(refs: Map<string, ResourceRef>): Promise<void> {
    const [first] = refs.values();
    const api = first?.namespace && (await this.cluster.locate(first));
    if (!api) return;
    const load = new ForeignLoad(0);
    const wantsRest = (remaining: number): boolean => !load.isTooHeavy(refs.size, remaining);
    await this.cluster.forEach(api, { namespace: first.namespace, wantsRest }, (object) => {
      const key = resourceKey(refOf(object));
      const ref = refs.get(key);
      load.add(object, ref !== undefined);
      if (ref) this.answer(key, ref, object);
    });
  }

  private async readOne(key: string, ref: ResourceRef): Promise<void> {
    const isWanted = (): boolean => this.wanted.get(key) === ref;
    while (isWanted()) {
      try {
        await this.limit(async () => isWanted() && this.answer(key, ref, await this.cluster.get(ref)));
      } catch (error) {
        if (!isWanted()) return;
        this.listener.failed(error);
        await pause(AFTER_FAULT_MS);
      }
    }
  }

  private answer(key: string, ref: ResourceRef, object: KubeObject | null): void {
    if (this.wanted.get(key) !== ref) return;
    this.wanted.delete(key);
    this.listener.read(key, object);
  }
}
