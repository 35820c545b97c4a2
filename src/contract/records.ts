// What the queries answer. The API publishes these shapes, and the web page imports them, so nothing here needs Node.
import { z } from 'zod';
import { Cause } from '../domain/events/causes.js';
import { StopCause } from '../domain/events/syncing.js';
import { Commit, Failure, HealthStatus, SyncPhase, Time, Trigger } from '../domain/events/values.js';
import { ResourceRef } from '../domain/resource.js';

const application = z.string().describe('NAMESPACE/NAME');

export const OperationPhase = z.enum(['Running', 'Terminating', 'Succeeded', 'Failed', 'Error']);
export type OperationPhase = z.infer<typeof OperationPhase>;

export const Change = z.object({ resource: ResourceRef, action: z.enum(['created', 'configured', 'pruned']) });
export type Change = z.infer<typeof Change>;

export const HistoryEntry = z.object({
  id: z.string(),
  application,
  revision: z.string().describe("The first source's; empty while it is not known"),
  phase: OperationPhase,
  attempts: z.int().describe('Counts the first try too'),
  actor: z.string(),
  startedAt: Time,
  finishedAt: Time.nullable(),
  message: z.string(),
  revisions: z.array(z.string()).describe('One for each source'),
  commit: Commit.nullable().describe('Of the first source that has one'),
  project: z.string().nullable().describe('Null until the operation has started'),
  cluster: z.string().nullable().describe("The destination's server"),
  origin: z.enum(['synclog', 'observed', 'imported']).describe('The last two were run by another controller'),
  trigger: Trigger,
  reason: z.string().nullable(),
  declaredBy: z.string().nullable().describe('Who a hand-written operation says it is from. Not verified'),
  overrides: z.array(z.enum(['revision', 'source', 'manifests'])).describe("Where it departs from the spec's target"),
  rollbackOf: z.string().nullable(),
  dryRun: z.boolean(),
  selective: z.boolean(),
  changed: z
    .object({ created: z.int(), configured: z.int(), pruned: z.int() })
    .describe('How many resources it changed, over all attempts'),
  changes: z.array(Change).describe('In a list of operations, only the first twenty'),
  images: z.array(z.string()).describe('Those in the manifests that it set out to apply'),
  health: HealthStatus.nullable().describe('What the application reached after it'),
});
export type HistoryEntry = z.infer<typeof HistoryEntry>;

export const OperationDetail = HistoryEntry.extend({
  stream: z.string(),
  firstVersion: z.int().describe("The stream's version at its first event"),
  lastVersion: z.int().describe('And at its last so far'),
  sources: z.string().nullable().describe('Digest of the blob that has the sources that it synced'),
  manifests: z.string().nullable().describe('Digest of the index of its manifests'),
});
export type OperationDetail = z.infer<typeof OperationDetail>;

export const RecentOperation = HistoryEntry.pick({
  id: true,
  revision: true,
  phase: true,
  trigger: true,
  dryRun: true,
  selective: true,
  startedAt: true,
  finishedAt: true,
});
export type RecentOperation = z.infer<typeof RecentOperation>;

export const ResourceFailure = Failure.extend({ resource: ResourceRef });
export type ResourceFailure = z.infer<typeof ResourceFailure>;

export const AttemptSummary = z.object({
  attempt: z.int(),
  startedAt: Time,
  finishedAt: Time.nullable(),
  phase: OperationPhase,
  message: z.string(),
  cause: StopCause.optional(),
  failures: z.array(ResourceFailure),
  retryAt: Time.nullable(),
});
export type AttemptSummary = z.infer<typeof AttemptSummary>;

export const ResourceOutcome = z.object({
  resource: ResourceRef,
  phase: SyncPhase,
  wave: z.int(),
  task: z.enum(['Namespace', 'Apply', 'Hook', 'Prune']),
  action: z.enum(['pending', 'created', 'configured', 'unchanged', 'pruned', 'skipped', 'failed']),
  message: z.string(),
});
export type ResourceOutcome = z.infer<typeof ResourceOutcome>;

export const ResourceEvidence = z.object({
  resource: ResourceRef,
  attempt: z.int(),
  causes: z.array(Cause).optional(),
  containers: z.array(
    z.object({
      pod: z.string(),
      container: z.string(),
      state: z.enum(['waiting', 'running', 'terminated']),
      reason: z.string().optional(),
      exitCode: z.int().optional(),
      restarts: z.int(),
    }),
  ),
  events: z.array(
    z.object({
      about: z.string(),
      type: z.string(),
      reason: z.string(),
      message: z.string(),
      count: z.int(),
      time: z.string().nullable(),
    }),
  ),
  gaps: z.array(z.string()).describe('What could not be read'),
});
export type ResourceEvidence = z.infer<typeof ResourceEvidence>;

export const ManifestDiff = z.object({
  resource: ResourceRef,
  change: z.enum(['added', 'changed', 'removed']),
  diff: z.string().nullable().describe('Unified diff of the YAML, from its first `@@` line, with Secrets masked'),
  omitted: z.enum(['redacted', 'too-large']).optional().describe('Why `diff` is null'),
});
export type ManifestDiff = z.infer<typeof ManifestDiff>;

export const Explanation = z.object({
  operation: OperationDetail,
  attempts: z.array(AttemptSummary).describe('Oldest first; of a great many, the last fifty'),
  failures: z.array(ResourceFailure).describe('Those of the last attempt, or of the one before while it runs'),
  toolOutput: z.string().nullable().describe("The rendering tool's own message"),
  resources: z.array(ResourceOutcome).describe('What the last attempt did, or did not do, with each resource'),
  evidence: z.array(ResourceEvidence).describe('What the cluster knew of failed hooks and rollouts'),
  lastGood: RecentOperation.nullable().describe('The last full sync that succeeded before this one'),
  diffs: z
    .array(ManifestDiff)
    .nullable()
    .describe("Its manifests against those of `lastGood`, or against nothing. Null if either's are not known"),
  termination: z
    .object({ actor: z.string(), reason: z.string().nullable(), time: Time })
    .nullable()
    .describe('Who asked it to stop, and why'),
  guardRails: z.array(z.string()).describe('What they warned of or held, and who approved it, each in a sentence'),
  redacted: z.array(z.string()).describe('Digests of the blobs that this explanation had to do without'),
  redactedContents: z.record(z.string(), z.string()).describe('For each of those, what it held'),
});
export type Explanation = z.infer<typeof Explanation>;

export const DriftEntry = z.object({
  position: z.int(),
  time: Time,
  application,
  resource: ResourceRef,
  deleted: z.boolean(),
  fields: z.array(z.string()),
  manager: z.string().nullable().describe('The field manager that made the change, where the object tells'),
  undoneBy: z.string().nullable().describe('The next operation that wrote the resource'),
});
export type DriftEntry = z.infer<typeof DriftEntry>;

export const DeliveryFigures = z.object({
  syncs: z.int().describe('That have ended. Dry-runs and deletions never count'),
  deployments: z.int().describe('Syncs that succeeded, other than self-heals'),
  failures: z.int(),
  selfHeals: z.int(),
  degraded: z.int().describe('Deployments after which the application turned Degraded'),
  deploymentsPerDay: z.number(),
  failureRate: z.number().nullable().describe('Failures over syncs, from 0 to 1'),
  leadTimeSeconds: z.number().nullable().describe('Median, from a commit to the end of its first successful sync'),
  recoverySeconds: z.number().nullable().describe('Median, from the start of a failed sync to the next success'),
});
export type DeliveryFigures = z.infer<typeof DeliveryFigures>;

export const StatsGrouping = z.enum(['application', 'project']);
export type StatsGrouping = z.infer<typeof StatsGrouping>;

export const Stats = z.object({
  since: Time,
  until: Time,
  by: StatsGrouping,
  total: DeliveryFigures,
  groups: z.array(DeliveryFigures.extend({ name: z.string() })),
  bucketSeconds: z.int(),
  series: z.array(z.object({ time: Time, syncs: z.int(), failures: z.int() })).describe('Every bucket, oldest first'),
});
export type Stats = z.infer<typeof Stats>;

export interface Page<Item> {
  items: Item[];
  /** The cursor of the next page; null on the last. A page of events may be short, or empty, and still not the last. */
  next: string | null;
}
