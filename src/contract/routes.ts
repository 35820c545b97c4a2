import { z } from 'zod';
import { Explanation, OperationDetail, Stats } from './records.js';
import * as access from './access.js';
import * as applications from './applications.js';
import * as audit from './audit.js';
import { Digest, LIMITS, objectOf, pageOf } from './common.js';
import { DoctorReport } from './doctor.js';
import * as history from './history.js';
import * as sets from './sets.js';

/** What a route asks of its caller. */
export const ACCESS = {
  signature: "No token: the provider's signature is checked.",
  open: 'No token: it is how one is had, or given up.',
  token: 'Any valid token.',
  account: 'The account itself, or `get` on it to read and `update` to write.',
  role: "`get` on the project to read. To write, `update` on it, or being in one of the role's groups.",
  filtered: 'Any valid token. The answer holds only what the caller may `get`.',
  get: 'The verb `get` on the application; without it, the answer is 404.',
  sync: 'The verbs `get` and `sync` on the application.',
  update: 'The verbs `get` and `update` on the application.',
  getSet: 'The verb `get` on the ApplicationSet; without it, the answer is 404, and a list leaves it out.',
  updateSet: 'The verb `update` on the ApplicationSet or, if it does not exist, `create`.',
  audit: 'The verb `get` on all applications and projects.',
  redact: 'The verb `get` on all applications and projects, and `redact` on applications in the control namespace.',
} as const;

export interface Route {
  method: 'GET' | 'POST' | 'DELETE';
  /** With parameters as `{name}`. */
  path: string;
  summary: string;
  access: keyof typeof ACCESS;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  maxBodyBytes?: number;
  /** Of a stream, one message. */
  response: z.ZodType;
  /** JSON, if left out. */
  produces?: string;
}

const APPLICATION = '/api/v1/applications/{name}';
const OPERATION = '/api/v1/operations/{id}';
const EVENT_STREAM = 'text/event-stream';
const ofApplication = { params: applications.ApplicationParams, query: applications.ApplicationQuery };
const ofOperation = { params: history.OperationParams };

const applicationRoutes = {
  listApplications: {
    method: 'GET',
    path: '/api/v1/applications',
    summary: 'Applications, by namespace and name',
    access: 'filtered',
    query: applications.ListApplicationsQuery,
    response: applications.ApplicationList,
  },
  streamApplications: {
    method: 'GET',
    path: '/api/v1/stream/applications',
    summary: 'Each application, then its changes. Without `Accept: text/event-stream`, one JSON object a line',
    access: 'filtered',
    query: applications.ApplicationSelection,
    response: applications.ApplicationMessage,
    produces: EVENT_STREAM,
  },
  listSummaries: {
    method: 'GET',
    path: '/api/v1/summaries',
    summary: 'Applications in brief, with their recent operations',
    access: 'filtered',
    query: applications.ListApplicationsQuery,
    response: applications.SummaryList,
  },
  streamSummaries: {
    method: 'GET',
    path: '/api/v1/stream/summaries',
    summary: 'Each application in brief, then its changes, in batches',
    access: 'filtered',
    query: applications.ApplicationSelection,
    response: applications.SummaryMessage,
    produces: EVENT_STREAM,
  },
  getApplication: {
    method: 'GET',
    path: APPLICATION,
    summary: 'One application',
    access: 'get',
    ...ofApplication,
    query: applications.GetApplicationQuery,
    response: applications.Application,
  },
  sync: {
    method: 'POST',
    path: `${APPLICATION}/sync`,
    summary: 'Ask for a sync',
    access: 'sync',
    ...ofApplication,
    body: applications.SyncBody,
    maxBodyBytes: LIMITS.uploadBytes,
    response: applications.Application,
  },
  rollback: {
    method: 'POST',
    path: `${APPLICATION}/rollback`,
    summary: 'Ask for a sync to the sources and revisions of a past success',
    access: 'sync',
    ...ofApplication,
    body: applications.RollbackBody,
    response: applications.Application,
  },
  terminate: {
    method: 'DELETE',
    path: `${APPLICATION}/operation`,
    summary: 'Ask the running operation to stop',
    access: 'sync',
    ...ofApplication,
    response: applications.Terminated,
  },
  diff: {
    method: 'GET',
    path: `${APPLICATION}/diff`,
    summary: 'What a sync would change',
    access: 'get',
    ...ofApplication,
    query: applications.DiffQuery,
    response: applications.Diff,
  },
  diffLocal: {
    method: 'POST',
    path: `${APPLICATION}/diff`,
    summary: 'What a sync of the given files would change',
    access: 'update',
    ...ofApplication,
    body: applications.LocalDiffBody,
    maxBodyBytes: LIMITS.uploadBytes,
    response: applications.Diff,
  },
  toolOutput: {
    method: 'GET',
    path: `${APPLICATION}/tool-output`,
    summary: "The rendering tool's full message for the present failures",
    access: 'sync',
    ...ofApplication,
    response: applications.ToolOutputs,
  },
  pastState: {
    method: 'GET',
    path: `${APPLICATION}/state`,
    summary: 'An application as it was at a time or a position',
    access: 'get',
    ...ofApplication,
    query: applications.StateQuery,
    response: applications.PastState,
  },
  resourceTree: {
    method: 'GET',
    path: `${APPLICATION}/resource-tree`,
    summary: "An application's resources and the objects that they own, from the cluster",
    access: 'get',
    ...ofApplication,
    response: applications.ResourceTree,
  },
  applicationBlob: {
    method: 'GET',
    path: `${APPLICATION}/blobs/{digest}`,
    summary: "A blob that this application's events name; 410 if it was redacted",
    access: 'get',
    ...ofApplication,
    params: applications.ApplicationParams.extend({ digest: Digest }),
    response: z.unknown(),
  },
} satisfies Record<string, Route>;

const SET = '/api/v1/applicationsets/{set}';
const ofSet = { access: 'getSet', params: sets.SetParams, query: sets.SetQuery } as const;

const setRoutes = {
  listSets: {
    method: 'GET',
    path: '/api/v1/applicationsets',
    summary: 'ApplicationSets, by namespace and name',
    access: 'getSet',
    query: sets.SetQuery,
    response: sets.SetList,
  },
  getSet: { method: 'GET', path: SET, summary: 'One ApplicationSet', ...ofSet, response: sets.ApplicationSet },
  diffSet: {
    method: 'GET',
    path: `${SET}/diff`,
    summary: 'The Applications that a set would make, change and delete',
    ...ofSet,
    query: sets.SetDiffQuery,
    response: sets.SetDiff,
  },
  diffSetSpec: {
    method: 'POST',
    path: `${SET}/diff`,
    summary: 'The same for a spec that is not in the cluster',
    ...ofSet,
    access: 'updateSet',
    body: sets.SetDiffBody,
    response: sets.SetDiff,
  },
  setHistory: {
    method: 'GET',
    path: `${SET}/history`,
    summary: "What happened to a set's Applications and why, newest first, of a deleted set too",
    ...ofSet,
    query: sets.SetHistoryQuery,
    response: pageOf(sets.SetHistoryEntry),
  },
  explainSetApplication: {
    method: 'GET',
    path: `${SET}/applications/{application}`,
    summary: 'Why an Application of a set exists, or who removed it',
    ...ofSet,
    params: sets.SetApplicationParams,
    response: sets.SetExplanation,
  },
  replaySet: {
    method: 'GET',
    path: `${SET}/replay`,
    summary: "Decide again from a set's events, and compare with the record",
    ...ofSet,
    response: sets.SetReplay,
  },
} satisfies Record<string, Route>;

const historyRoutes = {
  listOperations: {
    method: 'GET',
    path: '/api/v1/operations',
    summary: 'Operations, newest first, of deleted applications too',
    access: 'filtered',
    query: history.HistoryQuery,
    response: history.HistoryPage,
  },
  operationsCsv: {
    method: 'GET',
    path: '/api/v1/operations.csv',
    summary: 'All operations that match, as CSV',
    access: 'filtered',
    query: history.HistorySelection,
    response: z.string(),
    produces: 'text/csv',
  },
  getOperation: {
    method: 'GET',
    path: OPERATION,
    summary: 'One operation',
    access: 'get',
    ...ofOperation,
    response: OperationDetail,
  },
  explain: {
    method: 'GET',
    path: `${OPERATION}/explain`,
    summary: 'Why an operation ended as it did',
    access: 'get',
    ...ofOperation,
    response: Explanation,
  },
  replay: {
    method: 'GET',
    path: `${OPERATION}/replay`,
    summary: "Decide again from an operation's events, and compare with the record",
    access: 'get',
    ...ofOperation,
    response: history.Replay,
  },
  repeatDryRuns: {
    method: 'POST',
    path: `${OPERATION}/dry-runs`,
    summary: "Repeat an operation's dry-runs against the cluster as it is now",
    access: 'get',
    ...ofOperation,
    response: history.DryRuns,
  },
  listDrift: {
    method: 'GET',
    path: '/api/v1/drift',
    summary: 'Changes that made a resource differ from its manifest, newest first',
    access: 'filtered',
    query: history.DriftQuery,
    response: history.DriftPage,
  },
  stats: {
    method: 'GET',
    path: '/api/v1/stats',
    summary: 'Delivery figures, and syncs and failures over time',
    access: 'filtered',
    query: history.StatsQuery,
    response: Stats,
  },
  listEvents: {
    method: 'GET',
    path: '/api/v1/events',
    summary: 'Events. A page may be short, or empty, and still not be the last',
    access: 'filtered',
    query: history.EventsQuery,
    response: history.EventPage,
  },
  streamEvents: {
    method: 'GET',
    path: '/api/v1/stream/events',
    summary: 'Events past `Last-Event-ID`, or past `after`, or else from now on. The id of each is its position',
    access: 'filtered',
    query: history.EventSelection,
    response: history.EventEnvelope,
    produces: EVENT_STREAM,
  },
  getBlob: {
    method: 'GET',
    path: '/api/v1/blobs/{digest}',
    summary: 'A blob that any stream that the caller sees names; 410 if it was redacted',
    access: 'get',
    params: z.object({ digest: Digest }),
    response: z.unknown(),
  },
} satisfies Record<string, Route>;

const auditRoutes = {
  exportBundle: {
    method: 'GET',
    path: '/api/v1/export',
    summary: 'A bundle that verifies and replays offline',
    access: 'filtered',
    query: audit.ExportQuery,
    response: z.string(),
    produces: 'application/x-ndjson',
  },
  checkpoint: {
    method: 'GET',
    path: '/api/v1/checkpoint',
    summary: 'A signed statement of the log so far',
    access: 'token',
    response: audit.SignedCheckpoint,
  },
  publicKey: {
    method: 'GET',
    path: '/api/v1/public-key',
    summary: 'The key that checks the signatures of checkpoints and bundles',
    access: 'token',
    response: audit.PublicKey,
  },
  verify: {
    method: 'POST',
    path: '/api/v1/verify',
    summary: 'Check the whole log',
    access: 'audit',
    body: audit.VerifyBody,
    response: audit.Verification,
  },
  redact: {
    method: 'POST',
    path: '/api/v1/redactions',
    summary: 'Erase a blob that is no longer current',
    access: 'redact',
    body: audit.RedactBody,
    response: audit.Redaction,
  },
} satisfies Record<string, Route>;

const serverRoutes = {
  doctor: {
    method: 'GET',
    path: '/api/v1/doctor',
    summary: 'What stands between this cluster and a takeover from Argo CD',
    access: 'audit',
    response: DoctorReport,
  },
  whoami: {
    method: 'GET',
    path: '/api/v1/whoami',
    summary: 'Who the token belongs to',
    access: 'token',
    response: audit.Whoami,
  },
  openApi: {
    method: 'GET',
    path: '/api/v1/openapi.json',
    summary: 'This API as an OpenAPI document',
    access: 'token',
    response: objectOf('OpenAPI 3.1'),
  },
  eventSchemas: {
    method: 'GET',
    path: '/api/v1/schemas/events',
    summary: "The JSON Schema of each event type's `data`, by type",
    access: 'token',
    response: z.record(z.string(), objectOf('A JSON Schema')),
  },
  eventSchema: {
    method: 'GET',
    path: '/api/v1/schemas/events/{type}',
    summary: "The JSON Schema of one event type's `data`",
    access: 'token',
    params: z.object({ type: history.EventTypeName }),
    response: objectOf('A JSON Schema'),
  },
  webhook: {
    method: 'POST',
    path: '/api/webhook',
    summary: 'A push or a pull request from a Git host, which refreshes the applications and sets that it concerns',
    access: 'signature',
    response: audit.WebhookReceipt,
  },
} satisfies Record<string, Route>;

const ACCOUNT = '/api/v1/account/{account}';
const ROLE = '/api/v1/projects/{project}/roles/{role}';
const signingIn = { method: 'POST', access: 'open', maxBodyBytes: LIMITS.signInBytes } as const;
const redirect = { method: 'GET', access: 'open', response: z.string(), produces: 'text/plain' } as const;

const accessRoutes = {
  signInMethods: {
    method: 'GET',
    path: '/api/v1/sign-in',
    summary: 'The ways to sign in',
    access: 'open',
    response: access.SignInMethods,
  },
  createSession: {
    ...signingIn,
    path: '/api/v1/session',
    summary: 'Sign in with a password',
    body: access.PasswordBody,
    response: access.Session,
  },
  deleteSession: {
    method: 'DELETE',
    path: '/api/v1/session',
    summary: 'End the session that the request comes with',
    access: 'open',
    response: access.SignedOut,
  },
  login: {
    ...redirect,
    path: '/auth/login',
    summary: 'Send a browser to the identity provider',
    query: access.LoginQuery,
  },
  callback: { ...redirect, path: '/auth/callback', summary: 'Where the identity provider sends it back' },
  authorize: {
    ...signingIn,
    path: '/api/v1/sign-in/authorization',
    summary: "Begin a program's sign-in through a browser",
    body: access.AuthorizationBody,
    response: access.Authorization,
  },
  redeemCode: {
    ...signingIn,
    path: '/api/v1/sign-in/code',
    summary: 'End it, with what the browser came back with',
    body: access.CodeBody,
    response: access.Session,
  },
  authorizeDevice: {
    ...signingIn,
    path: '/api/v1/sign-in/device',
    summary: 'Begin a sign-in by device code',
    response: access.DeviceAuthorization,
  },
  redeemDeviceCode: {
    ...signingIn,
    path: '/api/v1/sign-in/device/code',
    summary: 'Ask whether it has been confirmed',
    body: access.DeviceCodeBody,
    response: access.DeviceAnswer,
  },
  listAccounts: {
    method: 'GET',
    path: '/api/v1/account',
    summary: 'Local accounts, with their tokens',
    access: 'filtered',
    response: access.AccountList,
  },
  createAccountToken: {
    method: 'POST',
    path: `${ACCOUNT}/token`,
    summary: 'Make a token for an account',
    access: 'account',
    params: access.AccountParams,
    body: access.TokenBody,
    response: access.NewToken,
  },
  revokeAccountToken: {
    method: 'DELETE',
    path: `${ACCOUNT}/token/{id}`,
    summary: "Revoke an account's token",
    access: 'account',
    params: access.AccountTokenParams,
    response: z.object({}),
  },
  listRoleTokens: {
    method: 'GET',
    path: `${ROLE}/tokens`,
    summary: "The tokens of a project's role",
    access: 'role',
    params: access.RoleParams,
    response: access.TokenList,
  },
  createRoleToken: {
    method: 'POST',
    path: `${ROLE}/token`,
    summary: "Make a token for a project's role",
    access: 'role',
    params: access.RoleParams,
    body: access.TokenBody,
    response: access.NewToken,
  },
  revokeRoleToken: {
    method: 'DELETE',
    path: `${ROLE}/token/{iat}`,
    summary: "Revoke a role's token",
    access: 'role',
    params: access.RoleTokenParams,
    query: access.RoleTokenQuery,
    response: z.object({}),
  },
  can: {
    method: 'GET',
    path: '/api/v1/access/can',
    summary: 'Whether the policy allows something, and by which line. Anyone may ask about themselves',
    access: 'audit',
    query: access.CanQuery,
    response: access.Can,
  },
  who: {
    method: 'GET',
    path: '/api/v1/access/who',
    summary: 'Whom the policy allows something, or did at a time',
    access: 'audit',
    query: access.WhoQuery,
    response: access.Who,
  },
} satisfies Record<string, Route>;

export const ROUTES = {
  ...applicationRoutes,
  ...setRoutes,
  ...historyRoutes,
  ...auditRoutes,
  ...accessRoutes,
  ...serverRoutes,
};
export type RouteName = keyof typeof ROUTES;

type Sent<Schema> = Schema extends z.ZodType ? z.input<Schema> : undefined;

/** What a client sends to a route. */
export type RequestOf<Name extends RouteName> = {
  [Part in keyof (typeof ROUTES)[Name] & ('params' | 'query' | 'body')]: Sent<(typeof ROUTES)[Name][Part]>;
};

type Validated<Name extends RouteName, Part extends string> =
  (typeof ROUTES)[Name] extends Record<Part, infer Schema> ? z.output<Schema> : never;

/** What a use case is given of a request, once it is valid. */
export type QueryOf<Name extends RouteName> = Validated<Name, 'query'>;
export type BodyOf<Name extends RouteName> = Validated<Name, 'body'>;

export type ResponseOf<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['response']>;

/** The path and query of a request. A list repeats its parameter, and what is undefined is left out. */
export function urlOf(name: RouteName, { params = {}, query = {} }: { params?: object; query?: object } = {}): string {
  const values = new Map<string, unknown>(Object.entries(params));
  const path = ROUTES[name].path.replace(/\{(\w+)\}/g, (_, key: string) => encodeURIComponent(String(values.get(key))));
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query) as [string, string | number | string[] | undefined][]) {
    for (const item of [value ?? []].flat()) search.append(key, String(item));
  }
  return search.size > 0 ? `${path}?${search.toString()}` : path;
}
