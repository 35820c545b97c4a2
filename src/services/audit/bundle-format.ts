import { z } from 'zod';
import { DIGEST_PATTERN } from '../../domain/documents.js';
import { HandOver } from '../../domain/events/keys.js';
import { EnvelopeSchema, Hash } from '../../infra/log/envelope-schema.js';
import { signedFields } from '../../infra/log/signing.js';

export const BUNDLE_FORMAT = 'synclog-bundle';
/** A bundle has the lowest that can hold it, so that an earlier synclog reads as many as it can. */
export const BUNDLE_VERSIONS = { plain: 1, withHashes: 2, withHandOvers: 3 };

export const BundleSelection = z.union([
  z.strictObject({ operation: z.string() }),
  z.strictObject({
    streams: z.array(z.string()).optional().describe('All streams, if left out'),
    since: z.string().optional(),
    until: z.string().optional().describe('Inclusive'),
  }),
]);
export type BundleSelection = z.infer<typeof BundleSelection>;

/** What the first line has in every version. */
export const AnyHeader = z.object({ format: z.literal(BUNDLE_FORMAT), version: z.int() });

const Header = z.strictObject({
  kind: z.literal('header'),
  ...AnyHeader.shape,
  log: z.string(),
  cluster: z.string(),
  namespace: z.string(),
  time: z.string(),
  selection: BundleSelection,
  handOvers: z.array(HandOver).optional(),
});
export type BundleHeader = z.infer<typeof Header>;

const digest = z.string().regex(DIGEST_PATTERN);

export const BundleRecord = z.discriminatedUnion('kind', [
  Header,
  z.strictObject({ kind: z.literal('event'), event: EnvelopeSchema }),
  z.strictObject({
    kind: z.literal('blob'),
    digest,
    salt: Hash,
    encoding: z.enum(['utf8', 'base64']),
    content: z.string(),
  }),
  z.strictObject({ kind: z.literal('redacted'), digest }),
  z.strictObject({
    kind: z.literal('head'),
    log: z.string(),
    stream: z.string(),
    position: z.int(),
    version: z.int(),
    hash: Hash,
    ...signedFields,
  }),
  z.strictObject({ kind: z.literal('hashes'), after: z.int().min(0), runningHash: Hash, hashes: z.array(Hash) }),
  z.strictObject({ kind: z.literal('seal'), contentHash: Hash, ...signedFields }),
]);
export type BundleRecord = z.infer<typeof BundleRecord>;
