import type { Informer } from '../../infra/cluster/informer.js';
import type { KubeObject } from '../../domain/resource.js';
import type { ApplicationId } from '../../domain/streams.js';
import type { EffectDeps } from '../../streams/application/effects/deps.js';
import type { Store } from '../../infra/log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { Recorder } from '../../streams/store/recorder.js';
import type { ControlOptions } from './control.js';
import type { ConfigSnapshot } from './config-snapshot.js';

/** The watcher's parts are made anew with each lease, so they are handed these by the one provider that Nest injects. */
export interface WatcherDeps {
  deps: EffectDeps;
  store: Pick<Store, 'db' | 'log' | 'snapshots'>;
  logger: Logger;
  controlOptions: ControlOptions;
  pollIntervalMs: number | undefined;
}

/** What the parts of an active watcher share, for as long as it holds the lease. */
export interface WatchContext extends WatcherDeps {
  /** Fires when the lease is lost, or the process stops. */
  ended: AbortSignal;
  projects: Informer;
  /** Whether what it has listed is being kept up to date. */
  isWatching: boolean;
  snapshot(): ConfigSnapshot;
  /** Only those in scope, but of every shard. */
  applications(): KubeObject[];
  application(id: ApplicationId): KubeObject | undefined;
  /** Whether the Application or set is this watcher's to record and to write to. */
  serves(stream: string): boolean;
  /** Whether the objects in the cluster are this watcher's to follow. */
  watches(server: string): boolean;
  /** Its appends fail once the shard has been given up. That is the stream's own, unless another is named. */
  recorder(stream: string, shard?: string): Recorder;
}

export function idOf({ metadata: { namespace = '', name = '' } }: KubeObject): ApplicationId {
  return { namespace, name };
}
