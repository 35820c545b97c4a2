import type { SourceType } from '../../../domain/events/values.js';
import type { KubeObject } from '../../../domain/resource.js';
import type { Source } from '../../../domain/spec/source.js';
import type { Fetcher, Snapshot } from '../fetcher.js';
import type { Parser } from '../parser.js';
import type { RenderRequest } from '../render-request.js';
import type { Folder } from '../tree/nodes.js';
import type { Located } from '../tree/paths.js';
import type { ToolRunner } from './tool-runner.js';

/** One source, opened, with what a tool needs to render it. */
export interface SourceContext extends Snapshot {
  /** With the overrides of `.argocd-source.yaml`. */
  source: Source;
  folder: Located<Folder>;
  variables: Record<string, string>;
  /** The roots of the application's sources, by their `ref`. */
  refs: ReadonlyMap<string, Folder>;
  request: RenderRequest;
  fetcher: Fetcher;
  parser: Parser;
  runner: ToolRunner;
}

/** How one source is rendered. */
export interface Plan {
  type: SourceType;
  /** JSON that changes whenever the output may. */
  inputs: unknown;
  /** Templates may draw random values, so it takes a second run to know. */
  mayBeUnstable?: boolean;
  run(): Promise<KubeObject[]>;
}
