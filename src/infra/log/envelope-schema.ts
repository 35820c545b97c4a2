import { z } from 'zod';
import type { Envelope } from '../../domain/events/envelope.js';

export const Hash = z.string().regex(/^[0-9a-f]{64}$/);

/** For envelopes that come from outside the database. Strict, since the hash would not cover another member. */
export const EnvelopeSchema: z.ZodType<Envelope> = z.strictObject({
  position: z.int().positive(),
  stream: z.string(),
  version: z.int().positive(),
  type: z.string(),
  schema: z.int(),
  time: z.string(),
  operation: z.string().nullable(),
  actor: z.string(),
  data: z.unknown(),
  previousHash: Hash,
  hash: Hash,
});

/** Undefined if the text is not JSON, or not of the schema's shape. */
export function parseAs<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
