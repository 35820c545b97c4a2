import { z } from 'zod';

export const Time = z.iso.datetime();

export const HealthStatus = z.enum(['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown']);
export type HealthStatus = z.infer<typeof HealthStatus>;

export const Health = z.object({
  status: HealthStatus,
  message: z.string().optional(),
  scriptFailed: z.literal(true).optional().describe('The health script raised an error or passed a limit'),
});
export type Health = z.infer<typeof Health>;

export const SyncStatus = z.enum(['Synced', 'OutOfSync', 'Unknown']);
export type SyncStatus = z.infer<typeof SyncStatus>;

/** All that the log keeps of a live object. */
export const Observation = z.object({
  uid: z.string(),
  resourceVersion: z.string(),
  digest: z.string().describe('Keyed digest of the object without its status and bookkeeping'),
  health: Health.nullable(),
  behind: z.literal(true).optional().describe('Its controller has not observed this generation yet'),
  deleting: z.literal(true).optional(),
  wave: z.int().optional().describe('Its sync wave, unless that is 0'),
  pruneLast: z.literal(true).optional(),
});
export type Observation = z.infer<typeof Observation>;

export const FailureReason = z.enum([
  'Invalid',
  'Immutable',
  'Forbidden',
  'Denied',
  'NamespaceMissing',
  'NamespaceTerminating',
  'KindMissing',
  'WebhookUnreachable',
  'TooLarge',
  'ServerError',
  // The next three cost no retry: the object is read again, and a new intent is made.
  'Conflict',
  'Throttled',
  'Unknown',
  // The rest are our own findings, not answers from a server.
  'NotPermitted',
  'Shared',
  'SecretLost',
  'Degraded',
  'HookFailed',
]);
export type FailureReason = z.infer<typeof FailureReason>;

export const Failure = z.object({
  reason: FailureReason,
  message: z.string().describe('One line, without the name of the resource. Never holds a value of a Secret'),
  field: z.string().optional(),
  code: z.int().optional().describe("The server's HTTP status"),
  permanent: z.boolean().describe('It cannot pass until a manifest, a policy or the live object is changed'),
});
export type Failure = z.infer<typeof Failure>;

export const WriteMethod = z.enum(['ClientSideApply', 'ServerSideApply', 'Create', 'Replace', 'Patch']);
export type WriteMethod = z.infer<typeof WriteMethod>;

export const Commit = z.object({ author: z.string(), subject: z.string(), time: Time });
export type Commit = z.infer<typeof Commit>;

export const Signature = z.object({
  object: z.enum(['commit', 'tag']),
  id: z.string(),
  status: z.enum(['Good', 'Unsigned', 'Bad', 'Expired', 'KeyExpired', 'KeyRevoked', 'KeyMissing']),
  key: z
    .string()
    .optional()
    .describe('The fingerprint of the signing key, or only its ID if that is all that is known'),
  primaryKey: z.string().optional().describe('The fingerprint of the key that it is a subkey of, or its own'),
});
export type Signature = z.infer<typeof Signature>;

/** What GnuPG found for one source's revision. */
export const SourceSignatures = z.object({
  mode: z.enum(['head', 'strict']),
  signatures: z.array(Signature).describe('Of a history, the nearest commit for each key and status'),
});
export type SourceSignatures = z.infer<typeof SourceSignatures>;

export const SourceType = z.enum(['Directory', 'Helm', 'Kustomize', 'Plugin']);
export type SourceType = z.infer<typeof SourceType>;

/** A destination cluster, without its credentials. */
export const ClusterInfo = z.object({
  server: z.string(),
  name: z.string(),
  namespaces: z.array(z.string()).describe('Empty when the cluster is not limited to some namespaces'),
  clusterResources: z.boolean().describe('Whether cluster-scoped objects may be managed despite such a limit'),
  project: z.string().optional(),
  skipReconcile: z.literal(true).optional(),
});
export type ClusterInfo = z.infer<typeof ClusterInfo>;

export const Precondition = z.object({ uid: z.string(), resourceVersion: z.string() });
export type Precondition = z.infer<typeof Precondition>;

export const SyncPhase = z.enum(['PreDelete', 'PreSync', 'Sync', 'PostSync', 'PostDelete', 'SyncFail']);
export type SyncPhase = z.infer<typeof SyncPhase>;

export const DeletePhase = SyncPhase.extract(['PreDelete', 'PostDelete']);
export type DeletePhase = z.infer<typeof DeletePhase>;

export const Trigger = z.enum(['manual', 'rollback', 'automated', 'self-heal', 'deletion']);
export type Trigger = z.infer<typeof Trigger>;

export const Control = z
  .enum(['driven', 'observed', 'contested', 'released'])
  .describe('Whether we sync it, only compare it, share it with another controller, or leave it alone');
export type Control = z.infer<typeof Control>;

export const ConditionType = z.enum([
  'InvalidSpecError',
  'ComparisonError',
  'SyncError',
  'DeletionError',
  'UnknownError',
  'SharedResourceWarning',
  'RepeatedResourceWarning',
  'ExcludedResourceWarning',
  'OrphanedResourceWarning',
  'ControllerConflictError',
  'SecretValuesLostError',
  'AdmissionWarning',
  'NamespaceMetadataWarning',
  'UnknownOptionWarning',
  'UnstableRenderWarning',
  'UnsupportedFieldWarning',
  'DependencyNotReady',
  'RolledBack',
  'Paused',
  'EventsLostWarning',
]);
export type ConditionType = z.infer<typeof ConditionType>;

export const basedOn = z.int().describe('The last version of the stream that the decision had seen');
