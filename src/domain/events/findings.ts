import { z } from 'zod';
import { PruneFacts } from './prune-facts.js';
import { Failure, Observation, WriteMethod } from './values.js';

const flag = z.literal(true).optional();

export const Purpose = z
  .enum(['Repair', 'ReleaseHook', 'Fence', 'Replace', 'HookCleanup'])
  .describe('Present when the write is not the task itself, but prepares for it or tidies up after it');
export type Purpose = z.infer<typeof Purpose>;

/** The write that a dry-run has cleared the way for. */
export const NextWrite = z.object({
  method: z.enum([...WriteMethod.options, 'Delete']),
  purpose: Purpose.optional(),
  note: z.string().optional(),
  needsConfirmation: flag,
});
export type NextWrite = z.infer<typeof NextWrite>;

const LiveFacts = PruneFacts.extend({
  sharedWith: z.string().optional().describe('The application whose mark it bears instead'),
  Force: flag.describe('Its own sync option'),
  Replace: flag.describe('Likewise'),
  held: flag.describe("It bears a hook's finalizer"),
  ofThisTask: flag.describe('It is the hook that this very task made'),
});
export type LiveFacts = z.infer<typeof LiveFacts>;

const Refusal = Failure.extend({ taken: flag.describe('Another object holds a port or an address that it asks for') });
export type DryRunRefusal = z.infer<typeof Refusal>;

/** What reading an object and dry-running its write have shown, before anything is made of it. */
export const Findings = z.object({
  live: Observation.nullable().optional().describe('Left out if it was not read'),
  facts: LiveFacts.optional(),
  differences: z.array(z.string()).optional().describe('Paths of the first fields that the write would change'),
  next: NextWrite.optional().describe('The write that the server would accept'),
  refusal: Refusal.optional(),
  creationRefusal: Refusal.optional().describe('Why it could not be created either, were the present object gone'),
});
export type Findings = z.infer<typeof Findings>;
