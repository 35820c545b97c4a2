import { z } from 'zod';

export const KeyIds = z.object({ digest: z.string(), sealing: z.string(), signing: z.string() });
export type KeyIds = z.infer<typeof KeyIds>;

export const HandOver = z.strictObject({
  kind: z.literal('hand-over'),
  log: z.string(),
  position: z.int().describe('Of `KeysRotated`. The previous key may sign only for positions before it'),
  previousKey: z.string(),
  publicKey: z.string(),
  previousSignature: z.string(),
  signature: z.string(),
});
export type HandOver = z.infer<typeof HandOver>;

const generation = z.int().describe('Of the new keys. The first keys are generation 1');

export const Resealed = z.object({
  values: z.int().describe('Sealed values that were sealed again'),
  sessions: z.int(),
  unreadable: z.int().describe('Those that no key opens. They are left as they are'),
});
export type Resealed = z.infer<typeof Resealed>;

export const keyEvents = {
  KeyRotationStarted: z
    .object({ generation, reason: z.string().optional() })
    .describe('Intent to add new keys to those that are stored'),
  KeysRotated: z
    .object({ generation, keys: KeyIds })
    .describe('The new keys are stored, and in use from this position on'),
  KeyRotationFinished: z
    .object({ generation, resealed: Resealed, handOver: HandOver })
    .describe('Values and sessions have been sealed again. It has the signed hand-over'),
  KeyRotationFailed: z
    .object({ generation, message: z.string() })
    .describe('The new keys could not be stored, and the old ones stay in use'),
};
