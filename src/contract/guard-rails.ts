import { z } from 'zod';
import { Dependency } from '../domain/events/guard-rails.js';
import { HealthStatus, SyncStatus } from '../domain/events/values.js';
import { ResourceRef } from '../domain/resource.js';
import { OperationId, Reason } from './common.js';

const YEAR_SECONDS = 366 * 86_400;

export const PauseBody = z.strictObject({
  reason: Reason.min(1).describe('Goes on record, and into the condition'),
  seconds: z.int().min(1).max(YEAR_SECONDS).optional().describe('By default, until it is resumed'),
});
export type PauseBody = z.infer<typeof PauseBody>;

export const ResumeBody = z.strictObject({
  reason: Reason.optional(),
  deletions: z
    .boolean()
    .optional()
    .describe('End the hold on deletions that follows a restore, and leave a pause as it is'),
});

export const PauseState = z.object({
  application: z.string().describe('NAMESPACE/NAME'),
  pause: z
    .object({ actor: z.string(), reason: z.string(), since: z.string(), until: z.string().optional() })
    .nullable(),
  changed: z.boolean().describe('False for resuming one that was not paused'),
});
export type PauseState = z.infer<typeof PauseState>;

export const Deletions = z.object({
  operation: z.string().nullable().describe('The one that waits for approval. Null if none does'),
  resources: z.array(ResourceRef).describe('All that it would delete'),
});
export type Deletions = z.infer<typeof Deletions>;

export const ApprovalBody = z.strictObject({
  operation: OperationId,
  resources: z
    .array(ResourceRef.strict())
    .max(20_000)
    .describe('As they were shown. If it would delete any other, nothing is approved'),
  reason: Reason.optional(),
});

export const DependencyGraph = z.object({
  items: z.array(
    z.object({
      application: z.string().describe('NAMESPACE/NAME'),
      sync: SyncStatus,
      health: HealthStatus,
      waiting: z.boolean().describe('It has the condition DependencyNotReady'),
      dependencies: z.array(Dependency),
    }),
  ),
});
export type DependencyGraph = z.infer<typeof DependencyGraph>;
