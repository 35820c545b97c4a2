// Repositories, credential templates and clusters, as Argo CD's API has them.
import { z } from 'zod';
import { repeatable, text } from './common.js';
import { AppProject, Flag, OptionalName, ReasonQuery, TextMap } from './managing.js';

const word = text(2000).optional();
const secret = text(100_000).optional();
const flag = z.boolean().optional();
const Url = text(2000).min(1);
const echoed = z.unknown().optional().describe('Clients send back what they read. It is never written');

/** Clients send every field that they know, so one that says nothing passes. */
const unsupported = z
  .unknown()
  .refine((value) => !value || value === 'false' || value === '0', 'is not supported by synclog')
  .optional()
  .describe('Refused');

/** Protocol Buffers write a 64-bit number as text in JSON, and so does a query. */
const id = z.union([z.int().min(0), z.string().regex(/^\d{0,15}$/)], 'must be a number').optional();
const depth = id.describe('Kept, and not needed: a commit is fetched without its history');
const identity = {
  githubAppID: id,
  githubAppInstallationID: id,
  githubAppEnterpriseBaseUrl: word,
  azureServicePrincipalClientId: word,
  azureServicePrincipalTenantId: word,
  azureActiveDirectoryEndpoint: word,
};

const access = {
  type: z.enum(['git', 'helm', 'oci', '']).optional(),
  username: word,
  password: secret,
  bearerToken: secret,
  sshPrivateKey: secret,
  tlsClientCertData: secret,
  tlsClientCertKey: secret,
  githubAppPrivateKey: secret,
  gcpServiceAccountKey: secret,
  azureServicePrincipalClientSecret: secret,
  ...identity,
  proxy: word,
  noProxy: word,
  depth,
};
const switches = {
  enableOCI: flag,
  insecureOCIForceHttp: flag,
  forceHttpBasicAuth: flag,
  useAzureWorkloadIdentity: flag,
  enableLfs: flag,
  webhookManifestCacheWarmDisabled: flag.describe('Kept, and not needed: a webhook warms no cache'),
};

export const ConnectionState = z.object({
  status: z.enum(['Successful', 'Failed']),
  message: z.string(),
  attemptedAt: z.string(),
});
export type ConnectionState = z.infer<typeof ConnectionState>;

export const RepositoryBody = z.strictObject({
  repo: Url,
  name: word,
  project: OptionalName,
  insecure: flag,
  insecureIgnoreHostKey: flag,
  ...access,
  ...switches,
  connectionState: echoed,
  inheritedCreds: echoed,
});
export type RepositoryBody = z.infer<typeof RepositoryBody>;

const shown = { type: z.string(), username: word, proxy: word, noProxy: word, depth, ...identity, ...switches };
export const Repository = z.object({
  repo: z.string(),
  name: word,
  project: word,
  insecure: flag,
  inheritedCreds: flag.describe('It has no credentials of its own, and a template gives it some'),
  ...shown,
  connectionState: ConnectionState,
});
export type Repository = z.infer<typeof Repository>;

export const RepositoryParams = z.object({ repo: Url });
export const RepositoryQuery = z.strictObject({
  appProject: OptionalName.describe('Which one, where several projects have the URL'),
  forceRefresh: Flag.optional().describe('Check the connection again'),
});
export const RepositoryListQuery = RepositoryQuery.extend({ repo: word });
export const DeleteRepositoryQuery = RepositoryQuery.extend(ReasonQuery.shape);
export const CreateRepositoryQuery = ReasonQuery.extend({ upsert: Flag.optional(), credsOnly: unsupported });
export const AccessQuery = z.strictObject({
  name: word,
  project: OptionalName,
  insecure: Flag.optional(),
  enableOci: Flag.optional(),
  insecureOciForceHttp: Flag.optional(),
  forceHttpBasicAuth: Flag.optional(),
  useAzureWorkloadIdentity: Flag.optional(),
  enableLfs: Flag.optional(),
  webhookManifestCacheWarmDisabled: Flag.optional(),
  ...access,
});
export const AccessBody = z
  .union([z.string(), RepositoryBody.partial({ repo: true })])
  .describe("Argo CD's clients repeat the URL. A repository in its place keeps credentials out of the query");

export const TemplateBody = z.strictObject({ url: Url, ...access, ...switches });
export type TemplateBody = z.infer<typeof TemplateBody>;
export const Template = z.object({ url: z.string(), ...shown });
export type Template = z.infer<typeof Template>;
export const TemplateParams = z.object({ url: Url });
export const TemplateListQuery = z.strictObject({ url: word });

const base64 = z.base64().max(200_000).nullish();
const ClusterConfig = z.strictObject({
  username: word,
  password: secret,
  bearerToken: secret,
  proxyUrl: word,
  disableCompression: flag,
  tlsClientConfig: z
    .strictObject({ insecure: flag, serverName: word, caData: base64, certData: base64, keyData: base64 })
    .nullish(),
  execProviderConfig: z
    .strictObject({
      command: text(2000).min(1),
      args: z.array(z.string()).nullish(),
      env: TextMap.nullish(),
      apiVersion: word,
      installHint: word,
      provideClusterInfo: unsupported,
      config: unsupported,
    })
    .nullish(),
  awsAuthConfig: z.strictObject({ clusterName: text(2000).min(1), roleARN: word, profile: word }).nullish(),
});

export const ClusterBody = z.strictObject({
  server: word,
  name: word,
  project: OptionalName,
  config: ClusterConfig.optional(),
  namespaces: z.array(z.string().regex(/^[a-z0-9-]{1,63}$/, "must be a namespace's name")).nullish(),
  clusterResources: flag,
  labels: TextMap.nullish(),
  annotations: TextMap.nullish(),
  shard: unsupported,
  connectionState: echoed,
  serverVersion: echoed,
  info: echoed,
  refreshRequestedAt: echoed,
});
export type ClusterBody = z.infer<typeof ClusterBody>;

export const Cluster = z.object({
  server: z.string(),
  name: z.string(),
  project: word,
  config: z.object({
    proxyUrl: word,
    disableCompression: flag,
    tlsClientConfig: z.object({ insecure: z.boolean(), serverName: word }),
  }),
  namespaces: z.array(z.string()).optional(),
  clusterResources: flag,
  labels: TextMap.optional(),
  annotations: TextMap.optional(),
  connectionState: ConnectionState,
  serverVersion: word,
  info: z.object({
    connectionState: ConnectionState,
    serverVersion: word,
    applicationsCount: z.int(),
    cacheInfo: z.object({}),
  }),
});
export type Cluster = z.infer<typeof Cluster>;

const idType = z.enum(['url', 'name', 'name_escaped', '']).optional().describe('By default the id is a server');
export const ClusterParams = z.object({ cluster: Url });
export const ClusterQuery = z.strictObject({ 'id.type': idType, server: word, name: word });
export const ClusterListQuery = ClusterQuery.extend({ 'id.value': word });
export const DeleteClusterQuery = ClusterQuery.extend(ReasonQuery.shape);
export const UpdateClusterQuery = ReasonQuery.extend({
  'id.type': idType,
  updatedFields: repeatable(
    z.enum(['name', 'namespaces', 'config', 'clusterResources', 'labels', 'annotations', 'project']),
  )
    .optional()
    .describe('The others are kept. By default all are replaced'),
});

export const DetailedProject = z.object({
  project: AppProject,
  globalProjects: z.array(AppProject),
  repositories: z.array(Repository),
  clusters: z.array(Cluster),
});
