import type { Informer } from '../cluster/informer.js';
import type { KubeObject } from '../domain/resource.js';
import type { ApplicationId } from '../domain/streams.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Recorder } from '../state/recorder.js';
import type { Mandate } from './control.js';
import type { World } from './world.js';

/** What the parts of the active watcher share, for as long as it holds the lease. */
export interface Post {
  runtime: Runtime;
  mandate: Mandate;
  /** Fires when the lease is lost, or the process stops. */
  ended: AbortSignal;
  projects: Informer;
  world(): World;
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
