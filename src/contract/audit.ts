import { z } from 'zod';
import { HandOver, KeyIds, Resealed } from '../domain/events/keys.js';
import { applicationFilter, Digest, Flag, Name, OperationId, period, place, Reason, text } from './common.js';

export const Whoami = z.object({
  username: z.string(),
  groups: z.array(z.string()),
  via: z.enum(['admin-token', 'kubernetes', 'oidc', 'account', 'project-token', 'anonymous']),
  controlNamespace: z.string().describe('Where an application named without a namespace is'),
  can: z.object({
    audit: z.boolean().describe('See the system stream, verify the log, and run doctor'),
    redact: z.boolean(),
    create: z.boolean().describe('Create some Application, which need not be any that they like'),
  }),
});
export type Whoami = z.infer<typeof Whoami>;

export const VisiblePart = z.object({
  streams: z.int().describe('How many the caller sees, whole or in part. Only a lost right makes it fall'),
  digest: z.string().describe('Changes whenever the caller comes to see less, and may change when the log grows'),
});
export type VisiblePart = z.infer<typeof VisiblePart>;

export const ExportQuery = z.strictObject({
  ...applicationFilter,
  operation: OperationId.optional(),
  project: Name.optional(),
  ...period,
  ...place,
  hashes: Flag.optional().describe(
    'Adds the hashes that tie it to a checkpoint. For auditors, who get them by default with `namespace` or `cluster`',
  ),
});

const handOvers = z
  .array(HandOver)
  .max(1000)
  .optional()
  .describe("From the log's first key on, once it has been rotated");

export const SignedCheckpoint = z.strictObject({
  kind: z.literal('checkpoint'),
  log: z.string(),
  position: z.int().positive(),
  runningHash: z.string().describe('Covers the hash of every event up to `position`, in order'),
  time: z.string(),
  handOvers,
  publicKey: z.string(),
  signature: z.string(),
});
export type SignedCheckpoint = z.infer<typeof SignedCheckpoint>;

export const PublicKey = z.object({ keyId: z.string(), publicKey: z.string().describe('Ed25519, as PEM'), handOvers });
export type PublicKey = z.infer<typeof PublicKey>;

export const VerifyBody = z.strictObject({
  checkpoint: SignedCheckpoint.optional().describe('A saved one, which the log has to agree with'),
  publicKey: text(1_000_000)
    .optional()
    .describe('The PEM of a key that signed it, or that hand-overs tie to its signer'),
});

export const Verification = z.object({
  ok: z.boolean(),
  events: z.int(),
  blobs: z.int(),
  problems: z.array(z.object({ position: z.int().nullable(), message: z.string() })).describe('The first hundred'),
  signer: z.object({ keyId: z.string(), verified: z.boolean() }).nullable().describe('Of the given checkpoint'),
});
export type Verification = z.infer<typeof Verification>;

export const RedactBody = z.strictObject({ digest: Digest, reason: Reason.min(1) });

export const Redaction = z.object({
  digest: z.string(),
  position: z.int().nullable().describe('Of the `BlobRedacted` event; null if the blob had been redacted before'),
  streams: z.array(z.string()).describe('Those that name it'),
  derived: z
    .array(z.string())
    .describe('Plans and results that were erased with it, since they repeat its image names'),
});
export type Redaction = z.infer<typeof Redaction>;

export const RotateKeysBody = z.strictObject({ reason: Reason.optional() });

export const KeyRotation = z.object({
  generation: z.int().describe('Of the new keys. The first keys are generation 1'),
  position: z.int().describe('Of the `KeysRotated` event'),
  keys: KeyIds,
  place: z.string().describe('Where the keys are stored'),
  resumed: z.boolean().describe('It finished a rotation that had been started before'),
  resealed: Resealed,
});
export type KeyRotation = z.infer<typeof KeyRotation>;

export const WebhookReceipt = z.object({
  refreshed: z.int().describe('How many applications the push concerns'),
  sets: z.int().optional().describe('How many ApplicationSets it concerns, if any'),
});
