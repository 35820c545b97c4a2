// The shapes of the blobs that a set's events name.
import type { JsonObject } from '../../lib/json.js';
import type { Digest } from '../documents.js';
import type { KubeObject } from '../resource.js';

/** The values that one Application is rendered with. */
export type Parameters = JsonObject;

/** One entry for each of `spec.generators`. */
export interface ParametersDocument {
  generators: { type: string; parameters: Parameters[] }[];
  sealed?: string;
}

export interface GeneratedApplication {
  name: string;
  manifest: Digest<KubeObject>;
  sealed?: true;
  /** Where its parameters are in the `ParametersDocument`. */
  generator: number;
  row: number;
  project: string;
  destination: { server?: string; name?: string };
  /** The step of `RollingSync` that selects it, from 1; 0 for none. */
  step: number;
  /** Its automated sync would have pruned, and so do the syncs of `RollingSync`. */
  prunes?: true;
  /** Why it cannot be made. It then also keeps the set from deleting, since the template may have lost the real name. */
  problem?: string;
}

export interface Destinations {
  projects: string[];
  clusters: { name: string; server: string }[];
}
