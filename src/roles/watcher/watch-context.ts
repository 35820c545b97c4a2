import type { Informer } from '../../infra/cluster/informer.js';
import type { KubeObject } from '../../domain/resource.js';
import type { ApplicationId } from '../../domain/streams.js';
import type { Runtime } from '../../app/runtime.js';
import type { Recorder } from '../../streams/store/recorder.js';
import type { ControlOptions } from './control.js';
import type { ConfigSnapshot } from './config-snapshot.js';

/** What the parts of the active watcher share, for as long as it holds the lease. */
export interface WatchContext {
  runtime: Runtime;
  controlOptions: ControlOptions;
  /** Fires when the lease is lost, or the process stops. */
  ended: AbortSignal;
  projects: Informer;
  snapshot(): ConfigSnapshot;
  /** Only those in scope. */
  applications(): KubeObject[];
  application(id: ApplicationId): KubeObject | undefined;
  /** Its appends fail once another watcher has the lease. */
  recorder(stream: string): Recorder;
}

export const ARGO_API = '/apis/argoproj.io/v1alpha1';

export function idOf({ metadata: { namespace = '', name = '' } }: KubeObject): ApplicationId {
  return { namespace, name };
}
