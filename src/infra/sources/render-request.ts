import type { ResolvedBase } from '../../domain/events/comparing.js';
import type { Commit, SourceType } from '../../domain/events/values.js';
import type { Settings } from '../../domain/policy/settings.js';
import type { KubeObject } from '../../domain/resource.js';
import type { Source } from '../../domain/spec/source.js';
import type { Folder } from './tree/nodes.js';

export interface Capabilities {
  kubeVersion: string;
  apiVersions: string[];
}

export interface RenderRequest extends Pick<Settings, 'disabledTools' | 'valuesFileSchemes'> {
  sources: Source[];
  /** Resolved, one for each source. */
  revisions: string[];
  application: {
    name: string;
    instance: string;
    project: string;
    destinationNamespace: string;
    /** The `manifest-generate-paths` annotation. */
    generatePaths?: string;
  };
  kustomize: { buildOptions: string; versions: Record<string, { path?: string; buildOptions?: string }> };
  /** Called only when a tool needs them. They are no part of the inputs: a new API causes no render. */
  capabilities: () => Promise<Capabilities>;
  /** The project's rule. A remote base that it does not permit is refused. A dependency or submodule gets no credentials. */
  permitsRepository: (url: string) => boolean;
  /** The project's rule for a single file, such as a value file. */
  permitsDownload: (url: string) => boolean;
  /** Stands in for the folder at the first source's `path`. The names are not trusted. */
  localFiles?: Record<string, Uint8Array>;
  /** Stands in for the first source's whole repository. */
  localRoot?: Folder;
  /** Download charts again, in case a version was overwritten. */
  hard?: boolean;
  /** Nobody has asked for this render: it only tries an earlier one again. */
  isRecheck?: boolean;
}

export interface PreparedRender {
  /** SHA-256 over all that the output depends on. With equal inputs, the previous manifests still hold. */
  inputs: string;
  commits: (Commit | null)[];
  /** Left out if there are none. */
  remoteBases?: ResolvedBase[];
  render(): Promise<Rendered>;
}

export interface UnstableFields {
  kind: string;
  name: string;
  /** Paths, never values. */
  fields: string[];
}

export interface Rendered {
  /** In order, with Lists flattened, duplicates kept and namespaces as written. */
  objects: KubeObject[];
  sourceTypes: SourceType[];
  /** Renders again, and tells what differs. Left out if nothing can. */
  findUnstable?: () => Promise<UnstableFields[]>;
}
