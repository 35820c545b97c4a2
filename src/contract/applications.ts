import { z } from 'zod';
import type { ApplicationStatus } from '../domain/application/status.js';
import { Cause } from '../domain/events/causes.js';
import { ConditionType, Control, Failure, Health, HealthStatus, SyncStatus } from '../domain/events/values.js';
import { ResourceRef } from '../domain/resource.js';
import { type ApplicationSpec, ResourceSelector } from '../domain/spec/application.js';
import { RecentOperation } from './records.js';
import {
  appNamespace,
  Moment,
  Name,
  objectOf,
  OperationId,
  pageOf,
  paging,
  Reason,
  repeatable,
  text,
} from './common.js';

const texts = z.record(z.string(), z.string());

const Revision = text(255);

export const Abilities = z.object({
  sync: z.boolean().describe('Sync, terminate and roll back'),
  update: z.boolean().describe('Override the manifests, and diff local files'),
});
export type Abilities = z.infer<typeof Abilities>;

export const Application = z.object({
  apiVersion: z.literal('argoproj.io/v1alpha1'),
  kind: z.literal('Application'),
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string().optional(),
    resourceVersion: z.string().optional().describe('A version of its stream, for an update to be made against'),
    labels: texts.optional(),
    annotations: texts.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(z.unknown()).optional(),
    creationTimestamp: z.string().optional(),
    deletionTimestamp: z.string().optional(),
  }),
  spec: objectOf<Partial<ApplicationSpec>>("Argo CD's, as it was written, so it may be invalid"),
  status: objectOf<Partial<ApplicationStatus>>("Argo CD's. Empty until the first comparison"),
  operation: objectOf('The request that is running or queued').optional(),
  synclog: z.object({
    version: z.int().describe('The last version of its stream that this shows'),
    reconciling: z.boolean().describe('The status is behind the latest spec, refresh, request or change'),
    control: Control,
    automated: z.boolean().describe('Automated sync is on, so a rollback or another revision is refused'),
    operation: z.string().nullable().describe('The operation that is running or queued'),
    lastOperation: z.string().nullable().describe('The last one that ended'),
    lastSync: z.string().nullable().describe('The last one that ended and was no dry run'),
    requestedOperation: z.string().optional().describe('In the answer to a sync or a rollback, the new operation'),
    history: z.array(z.object({ id: z.int(), operation: z.string() })).describe('For each entry of status.history'),
    manifests: z.string().nullable().describe('Digest of the index of the current manifests'),
    can: Abilities,
  }),
});
export type Application = z.infer<typeof Application>;

export const ApplicationParams = z.object({ name: Name });
export const ApplicationQuery = z.strictObject({ appNamespace });

const projects = repeatable(text(253)).optional();

export const GetApplicationQuery = ApplicationQuery.extend({
  refresh: z
    .enum(['normal', 'hard', 'true', ''])
    .optional()
    .describe('Refreshes first, and waits up to 30 s for the result. A hard one needs the verb `sync` or `update`'),
  project: projects,
  projects,
});

export const ApplicationSelection = z.strictObject({
  name: Name.optional(),
  appNamespace: appNamespace.describe('By default, all namespaces in scope'),
  project: projects,
  projects,
  repo: text(2000).optional(),
  selector: text(2000).optional().describe('A Kubernetes label selector'),
});
export type ApplicationSelection = z.infer<typeof ApplicationSelection>;

export const ListApplicationsQuery = ApplicationSelection.extend({
  limit: paging.limit.unwrap().optional().describe('By default all, as in Argo CD'),
  cursor: paging.cursor,
});

export const ApplicationList = pageOf(Application);
export type ApplicationList = z.infer<typeof ApplicationList>;

export const ApplicationMessage = z.object({
  result: z.discriminatedUnion('type', [
    z.object({ type: z.enum(['ADDED', 'MODIFIED']), application: Application }),
    z
      .object({ type: z.literal('DELETED'), application: Application.omit({ synclog: true }) })
      .describe('Also when it no longer matches, or may no longer be seen. Only its identity is given'),
  ]),
});
export type ApplicationMessage = z.infer<typeof ApplicationMessage>;

export const ApplicationSummary = z.object({
  namespace: z.string(),
  name: z.string(),
  labels: texts,
  project: z.string(),
  sources: z.array(z.object({ repoURL: z.string(), path: z.string(), targetRevision: z.string() })),
  destination: z.object({ cluster: z.string(), namespace: z.string() }),
  automated: z.boolean(),
  deleting: z.boolean(),
  control: Control,
  sync: SyncStatus,
  health: HealthStatus,
  cause: z.string().optional().describe('Why one of its workloads is not healthy, where that is known'),
  revisions: z.array(z.string()),
  conditions: z.array(ConditionType),
  operation: z.string().nullable().describe('The operation that is running or queued'),
  retrying: z.boolean().describe('An attempt of the running operation has failed'),
  recentOperations: z.array(RecentOperation).describe('The last ten, newest first, a running one too'),
});
export type ApplicationSummary = z.infer<typeof ApplicationSummary>;

export const SummaryList = pageOf(ApplicationSummary);
export type SummaryList = z.infer<typeof SummaryList>;

export const SummaryMessage = z.object({
  changed: z.array(ApplicationSummary).describe('New to this connection, or changed'),
  removed: z.array(z.object({ namespace: z.string(), name: z.string() })),
  complete: z.boolean().describe('This connection has now been sent every application at least once'),
});
export type SummaryMessage = z.infer<typeof SummaryMessage>;

const action = {
  name: Name.optional(),
  appNamespace,
  project: text(253).optional(),
  prune: z.boolean().optional(),
  dryRun: z.boolean().optional(),
  reason: Reason.optional().describe('Goes on record'),
  agreed: z
    .strictObject({
      revisions: z
        .array(Revision)
        .max(100)
        .optional()
        .describe('As a diff gave them. If the sources resolve to others, nothing is done'),
      deletions: z
        .array(ResourceRef.strict())
        .max(20_000)
        .optional()
        .describe('If it would prune any other, nothing is done'),
    })
    .optional()
    .describe('What the requester was shown, and the most that the operation may do'),
};
const force = z.strictObject({ force: z.boolean().optional() });
/** Protocol Buffers write a 64-bit integer as a string. */
const int64 = z.union([
  z.int(),
  z
    .string()
    .regex(/^-?\d{1,15}$/)
    .transform(Number),
]);

export const SyncBody = z.strictObject({
  ...action,
  revision: Revision.optional(),
  revisions: z.array(Revision).max(100).optional().describe('One for each source, or for each of `sourcePositions`'),
  sourcePositions: z.array(int64).max(100).optional().describe('Counted from 1'),
  resources: z.array(ResourceSelector.strict()).nullish(),
  syncOptions: z.strictObject({ items: z.array(text(1000)).max(100).nullish() }).nullish(),
  strategy: z
    .strictObject({ apply: force.optional(), hook: force.extend({ syncStrategyApply: force.optional() }).optional() })
    .nullish(),
  retryStrategy: z
    .strictObject({
      limit: int64.optional(),
      backoff: z
        .strictObject({ duration: text(50).optional(), factor: int64.optional(), maxDuration: text(50).optional() })
        .optional(),
      refresh: z.boolean().optional(),
    })
    .nullish(),
  manifests: z.array(z.string()).nullish().describe('Applied in place of the source. Needs the verb `update`'),
  infos: z
    .array(z.strictObject({ name: text(253), value: text(1000) }))
    .max(100)
    .nullish(),
});
export type SyncBody = z.infer<typeof SyncBody>;

export const RollbackBody = z
  .strictObject({
    ...action,
    id: int64.optional().describe('Of an entry in status.history'),
    operation: OperationId.optional().describe('Any sync of this application that succeeded'),
  })
  .refine(({ id, operation }) => (id === undefined) !== (operation === undefined), 'give either id or operation');
export type RollbackBody = z.infer<typeof RollbackBody>;

export const TerminateQuery = ApplicationQuery.extend({ reason: Reason.optional().describe('Goes on record') });
export const Terminated = z.object({ operation: z.string() });

export const DiffQuery = ApplicationQuery.extend({
  revision: repeatable(Revision)
    .optional()
    .describe("In place of the target, once for each source; '' keeps that one's"),
});

export const LocalDiffBody = z.strictObject({
  appNamespace,
  files: z
    .array(z.strictObject({ path: text(4096).min(1), content: z.base64() }))
    .max(20_000)
    .describe("In place of the first source's folder, by their paths from that folder"),
});

export const Diff = z.object({
  revisions: z.array(z.string()),
  resources: z.array(
    z.object({
      resource: ResourceRef,
      status: SyncStatus,
      live: objectOf('With Secret values masked').nullable(),
      predicted: objectOf('What a sync would leave, by server dry-run').nullable(),
      differences: z.array(z.string()),
      requiresPruning: z.literal(true).optional(),
      spared: z.string().optional().describe('Why a sync would keep it, even with pruning on'),
      withheld: z
        .literal(true)
        .optional()
        .describe("It exists and is not this application's, so only those who may sync see it"),
      failure: Failure.optional(),
    }),
  ),
});
export type Diff = z.infer<typeof Diff>;

export const ToolOutputs = z.object({
  items: z.array(
    z.object({
      about: z.string().describe('The condition, or the operation, that it belongs to'),
      text: z.string().describe('As the tool printed it. It may quote Secret values'),
    }),
  ),
});
export type ToolOutputs = z.infer<typeof ToolOutputs>;

export const StateQuery = ApplicationQuery.extend({
  at: z
    .union([
      z
        .string()
        .regex(/^\d{1,15}$/)
        .transform(Number),
      Moment,
    ])
    .describe('A position or an RFC 3339 time'),
});

export const PastState = z.object({
  position: z.int().describe("Of the application's last event up to that moment"),
  time: z.string(),
  present: z.boolean().describe('False if it had been deleted by then'),
  redacted: z.array(z.string()).optional().describe('Digests of the redacted blobs whose values it lacks, if any'),
  application: Application,
});
export type PastState = z.infer<typeof PastState>;

export const TreeNode = ResourceRef.extend({
  version: z.string(),
  uid: z.string(),
  createdAt: z.string().optional(),
  health: Health.pick({ status: true, message: true }).optional(),
  parentRefs: z
    .array(ResourceRef.extend({ version: z.string().optional(), uid: z.string() }))
    .describe("Empty for the application's own resources"),
  resourceVersion: z.string().optional(),
  images: z.array(z.string()).optional(),
  info: z.array(z.object({ name: z.string(), value: z.string() })).optional(),
  synclog: z.object({ causes: z.array(Cause).describe('Why it is not healthy') }).optional(),
});
export type TreeNode = z.infer<typeof TreeNode>;

export const ResourceTree = z.object({
  nodes: z.array(TreeNode),
  orphanedNodes: z.array(TreeNode).describe('If the project looks for them; the first hundred'),
  synclog: z.object({ source: z.enum(['cluster', 'log']).describe('`log` when the cluster was not read') }),
  gaps: z.array(z.string()).describe('What could not be read'),
});
export type ResourceTree = z.infer<typeof ResourceTree>;
