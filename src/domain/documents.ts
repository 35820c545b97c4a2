import { z } from 'zod';

/** Names a blob that holds the canonical JSON of a `T`. */
export type Digest<T = unknown> = string & { readonly content?: T };

export const DIGEST_PATTERN = /^sha256:[0-9a-f]{64}$/;

export function digestOf<T>(description: string): z.ZodType<Digest<T>> {
  return z.string().regex(DIGEST_PATTERN).describe(`Digest of a blob: ${description}`);
}

export interface DocumentReader {
  /** The value is shared between readers, and must not be changed. */
  read<T>(digest: Digest<T>): T;
}

/** Content-addressed, so both calls are pure: a digest always reads the same, and a value always gets the same digest. */
export interface Documents extends DocumentReader {
  write<T>(value: T): Digest<T>;
}
