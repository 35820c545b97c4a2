import type { Digest } from '../documents.js';
import type { Source } from '../spec/source.js';
import { clip } from '../../lib/text.js';
import type { Explained } from './state.js';

/** Reads blobs that may have been redacted. */
export interface OptionalDocuments {
  find<T>(digest: Digest<T>): T | undefined;
}

/** Kubernetes keeps times to the second. */
export function seconds(time: string): string;
export function seconds(time: string | null | undefined): string | undefined;
export function seconds(time: string | null | undefined): string | undefined {
  return time ? `${time.slice(0, 19)}Z` : undefined;
}

/** Argo CD says `revision` beside `source`, and `revisions` beside `sources`. */
export function revisionFields(
  written: { sources?: Source[] },
  revisions: string[],
): { revision?: string; revisions?: string[] } {
  return written.sources || revisions.length > 1 ? { revisions } : { revision: revisions[0] };
}

/** A message with the tool's own words after it. Those are kept in a blob, since an event cannot be redacted. */
export function explain({ message, output }: Explained, archive: OptionalDocuments): string {
  const text = output && archive.find(output)?.text;
  return text ? `${message}: ${clip(text)}` : message;
}
