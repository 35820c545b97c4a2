import { beforeAll, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { type Route, type RouteName, ROUTES, urlOf } from '../../src/contract/index.js';
import type { App } from '../api/world.js';
import { configureNotifications, TELL_NOBODY } from '../notifications/settings.js';
import { eventually } from '../support/wait.js';
import { Company } from './company.js';

const company = Company.use();

/**
 * What each caller gets, about an application, a set and a role of the project red, and the account ci. The columns:
 * no token, anonymous, a person without rights, the other team, a Kubernetes reader, the role's token, the account,
 * the team, an auditor, the role admin, the admin token. `+` is let in and shown it, `-` is let in and not shown it,
 * and a digit ends the status of a refusal: 401, 403 or 404.
 */
const SEES = '1444+++++++';
const LISTS = '1---+++++++';
const SYNCS = '14443+++3++';
const SEES_SET = '1444444++++';
const ANYONE = '+++++++++++';
const SIGNED_IN = '1++++++++++';
const AUDITS = '13333333+++';
const EDITS = '1444333+3++';
const CREATES = '1333333+3++';
const SEES_PROJECT = '13333+33+++';
const ADMINS = '133333333++';
const TABLE: Record<RouteName, string> = {
  listApplications: LISTS,
  streamApplications: LISTS,
  listSummaries: LISTS,
  streamSummaries: LISTS,
  getApplication: SEES,
  sync: SYNCS,
  rollback: SYNCS,
  terminate: SYNCS,
  diff: SEES,
  diffLocal: '1444333+3++',
  toolOutput: SYNCS,
  pastState: SEES,
  resourceTree: SEES,
  getResource: SEES,
  resourceEvents: SEES,
  logs: '14443333+++',
  podLogs: '14443333444',
  managedResources: SEES,
  serverSideDiff: SEES,
  getManifests: SEES,
  renderArchive: EDITS,
  revisionMetadata: SEES,
  syncWindows: SEES,
  applicationLinks: SEES,
  resourceLinks: SEES,
  listResourceActions: SEES,
  runResourceAction: EDITS,
  runResourceActionV2: EDITS,
  patchResource: EDITS,
  deleteResource: EDITS,
  badge: '44444444444',
  applicationBlob: SEES,
  listSets: '1------++++',
  streamSets: '1------++++',
  getSet: SEES_SET,
  diffSet: SEES_SET,
  diffSetSpec: '1333333+3++',
  setHistory: SEES_SET,
  explainSetApplication: SEES_SET,
  listSetApplications: SEES_SET,
  approveSetDeletions: '1444444+3++',
  replaySet: SEES_SET,
  listOperations: LISTS,
  operationsCsv: LISTS,
  getOperation: SEES,
  explain: SEES,
  replay: SEES,
  repeatDryRuns: SEES,
  listDrift: LISTS,
  stats: LISTS,
  listEvents: LISTS,
  streamEvents: LISTS,
  getBlob: SEES,
  pause: SYNCS,
  resume: SYNCS,
  listDeletions: SEES,
  approveDeletions: '1444333+3++',
  dependencyGraph: LISTS,
  listWaiting: LISTS,
  timeline: LISTS,
  blame: SEES,
  restoration: SEES,
  where: LISTS,
  listNotices: LISTS,
  testNotices: AUDITS,
  resendNotice: SYNCS,
  replayNotice: AUDITS,
  exportBundle: SEES,
  checkpoint: SIGNED_IN,
  publicKey: SIGNED_IN,
  verify: AUDITS,
  redact: '133333333++',
  rotateKeys: ADMINS,
  signInMethods: ANYONE,
  createSession: ANYONE,
  deleteSession: ANYONE,
  logout: ANYONE,
  login: ANYONE,
  callback: '11111111111',
  authorize: ANYONE,
  redeemCode: '11111111111',
  authorizeDevice: ANYONE,
  redeemDeviceCode: '11111111111',
  listAccounts: '1-----+-+++',
  createAccountToken: '133333+33++',
  revokeAccountToken: '13333343344',
  listRoleTokens: '13333+33+++',
  createRoleToken: '133333333++',
  revokeRoleToken: '13333333344',
  ownTokens: '1-----+--++',
  ownRights: LISTS,
  can: AUDITS,
  who: AUDITS,
  doctor: AUDITS,
  whoami: SIGNED_IN,
  visibility: SIGNED_IN,
  openApi: SIGNED_IN,
  eventSchemas: SIGNED_IN,
  eventSchema: SIGNED_IN,
  webhook: '11111111111',
  createApplication: CREATES,
  updateApplication: EDITS,
  updateApplicationSpec: EDITS,
  patchApplication: EDITS,
  deleteApplication: EDITS,
  createSet: CREATES,
  generateSet: CREATES,
  deleteSet: '1444444+3++',
  listProjects: '1----+--+++',
  getProject: SEES_PROJECT,
  getDetailedProject: SEES_PROJECT,
  getGlobalProjects: SEES_PROJECT,
  getProjectSyncWindows: SEES_PROJECT,
  createProject: ADMINS,
  updateProject: ADMINS,
  deleteProject: '13333333344',
  createRepository: ADMINS,
  listRepositories: '1-------+++',
  getRepository: '14444444+++',
  updateRepository: ADMINS,
  validateRepository: ADMINS,
  deleteRepository: '14444444444',
  createRepoCreds: ADMINS,
  listRepoCreds: '1-------+++',
  updateRepoCreds: ADMINS,
  deleteRepoCreds: '13333333344',
  createCluster: ADMINS,
  listClusters: '1-------+++',
  getCluster: '14444444+++',
  updateCluster: '144444443++',
  deleteCluster: '14444444444',
  canI: SIGNED_IN,
  getAccount: '133333+3+++',
  userInfo: ANYONE,
  settings: ANYONE,
  version: ANYONE,
};

const annotations = { 'synclog.dev/depends-on': 'absent' };

let shop: App;
let operation: Json;
let tokens: (string | null)[];
let template: Json;
let notice: string;

beforeAll(async () => {
  const { world, provider } = company;
  shop = await world.createApp('shop', { spec: { project: 'red' } });
  await configureNotifications({ api: world.cluster.api, synclog: world.synclog }, world.control, TELL_NOBODY);
  operation = await world.sync(shop);
  notice = await eventually(async () => (await world.ok('listNotices')).items[0].id);
  await world.cluster.api.patch(
    { apiVersion: 'v1', kind: 'ConfigMap', namespace: shop.target, name: 'settings' },
    { data: { v: 'drifted' } },
  );
  await eventually(async () => (await world.ok('listDrift')).items.length > 0);
  await world.cluster.api.patch(shop.address, { metadata: { annotations } });
  await eventually(async () => (await world.ok('dependencyGraph')).items.length > 0);
  template = { metadata: { name: '{{id}}' }, spec: (await world.cluster.api.get(shop.address)).spec };
  const spec = { template, generators: [{ list: { elements: [{ id: 'made' }] } }] };
  await world.cluster.api.create({
    apiVersion: shop.address.apiVersion,
    kind: 'ApplicationSet',
    metadata: { namespace: world.control, name: 'shops' },
    spec,
  });
  await eventually(() => world.ok('explainSetApplication', { params: { set: 'shops', application: 'made' } }));
  for (const name of ['createProject', 'createRepository', 'createRepoCreds', 'createCluster'] as const)
    await world.ok(name, { body: managingRequest(name).body });
  const reader = await world.user({ [world.control]: { verbs: ['get'] } });
  const person = (name: string) => provider.idToken(name);
  tokens = await Promise.all([
    null,
    person('Nobody'),
    person('Bo'),
    reader.token,
    company.argoToken('proj:red:deploy'),
    company.argoToken('ci:apiKey'),
    person('Rae'),
    person('Audrey'),
    person('Priya'),
    company.replica.token,
  ]);
});

/** Requests that leave all as the other rows need it, however many callers are let in. */
function managingRequest(name: RouteName): { params?: Json; query?: Json; body?: Json } {
  const application = { metadata: { annotations, name: 'shop' }, spec: template.spec };
  const set = { metadata: { name: 'tried' }, spec: { template, generators: [] } };
  const project = { metadata: { name: 'spare' }, spec: {} };
  const [url, cluster] = [shop.repository.url, template.spec.destination.server];
  const repository = { params: { repo: url }, body: { repo: url, name: 'shop' } };
  const credentials = { params: { url }, body: { url, username: 'shop' } };
  const local = { params: { cluster }, body: { server: cluster, labels: { team: 'shop' } } };
  const absent = { params: { project: 'absent', repo: 'absent', url: 'absent', cluster: 'absent' } };
  const resource = { kind: 'ConfigMap', namespace: shop.target, resourceName: 'settings' };
  const another = { uid: 'another', ...resource };
  const requests: Json = {
    listResourceActions: { query: resource },
    runResourceAction: { query: another, body: 'restart' },
    runResourceActionV2: { query: { uid: 'another' }, body: { action: 'restart', ...resource } },
    patchResource: { query: { patchType: 'application/merge-patch+json', ...another }, body: '{}' },
    deleteResource: { query: another },
    createApplication: { body: application },
    updateApplication: { body: application },
    updateApplicationSpec: { body: template.spec },
    patchApplication: { body: { patch: '[]' } },
    deleteApplication: { query: { uid: 'another' } },
    createSet: { query: { dryRun: true }, body: set },
    generateSet: { body: { applicationSet: set } },
    deleteSet: { query: { uid: 'another' } },
    createProject: { body: { project } },
    updateProject: { params: { project: 'spare' }, body: { project } },
    deleteProject: absent,
    createRepository: repository,
    getRepository: repository,
    updateRepository: repository,
    validateRepository: repository,
    deleteRepository: absent,
    createRepoCreds: credentials,
    updateRepoCreds: credentials,
    deleteRepoCreds: absent,
    createCluster: local,
    getCluster: local,
    updateCluster: local,
    deleteCluster: absent,
    canI: { params: { resource: 'applications', action: 'get', subresource: 'red/shop' } },
  };
  return requests[name] ?? {};
}

async function outcomeOf(name: RouteName, token: string | null): Promise<string> {
  const route: Route = ROUTES[name];
  const question = { action: 'sync', name: 'shop' };
  const queries: Json = {
    pastState: { at: new Date().toISOString() },
    streamEvents: { after: 0 },
    getResource: { kind: 'ConfigMap', namespace: shop.target, resourceName: 'settings' },
    resourceLinks: { kind: 'ConfigMap', namespace: shop.target, resourceName: 'settings' },
    blame: { resource: 'ConfigMap/settings' },
    where: { ref: shop.revision },
    exportBundle: { application: 'shop' },
    can: { subject: 'else', ...question },
    who: question,
  };
  const bodies: Json = {
    sync: { dryRun: true },
    rollback: { operation: operation.id, dryRun: true },
    pause: { reason: 'A test' },
    approveDeletions: { operation: operation.id, resources: [] },
    approveSetDeletions: { applications: [] },
    diffLocal: { files: [] },
    renderArchive: { archive: '' },
    diffSetSpec: { spec: { template, generators: [] } },
    redact: { digest: operation.sources, reason: 'A test' },
    createSession: { username: 'ci', password: 'correct horse' },
    authorize: { port: 8085 },
    redeemCode: { request: 'forged', query: '' },
    redeemDeviceCode: { deviceCode: 'forged' },
  };
  const managing = managingRequest(name);
  const params = {
    name: 'shop',
    id: operation.id,
    digest: operation.sources,
    type: 'SignedIn',
    podName: 'absent',
    revision: operation.revision,
    set: 'shops',
    application: 'made',
    account: 'ci',
    project: 'red',
    role: 'deploy',
    iat: 1,
    notice,
    ...managing.params,
  };
  // Signing out would end the sessions that the other rows need.
  const headers: Json = {
    accept: 'text/event-stream',
    'x-github-event': 'push',
    ...(token && name !== 'deleteSession' && name !== 'logout' && { authorization: `Bearer ${token}` }),
  };
  const body = route.body && JSON.stringify(bodies[name] ?? managing.body ?? {});
  const response = await fetch(company.replica.url + urlOf(name, { params, query: queries[name] ?? managing.query }), {
    method: route.method,
    headers,
    body,
    redirect: 'manual',
  });
  if ([401, 403, 404].includes(response.status)) return String(response.status - 400);
  // A precondition is only looked at for those who have the right.
  if (response.status >= 400) expect([name, await response.json()]).toMatchObject([name, { code: 9 }]);
  if (!TABLE[name].includes('-')) return '+';
  const text = route.produces === 'text/event-stream' ? await readBriefly(response) : await response.text();
  return /shop|"ci"|"name":"red"/.test(text) ? '+' : '-';
}

/** Until it has shown the application, or has begun to keep the connection alive. */
async function readBriefly(response: Response): Promise<string> {
  let text = '';
  for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/shop|"complete":true|^:$/m.test(text)) break;
  }
  return text;
}

const names = Object.keys(ROUTES) as RouteName[];

it('has a row for every route', () => {
  expect(Object.keys(TABLE).sort()).toEqual(names.toSorted());
});

it.each(names)('%s lets in whom it should', async (name) => {
  const outcomes = await Promise.all(tokens.map((token) => outcomeOf(name, token)));

  expect(outcomes.join('')).toBe(TABLE[name][0] + TABLE[name].slice(2));
});

it('lets only those who may edit a set choose the revision that fills in a generator with a token', async () => {
  const { world, provider } = company;
  const spec = { template, generators: [{ plugin: { configMapRef: { name: 'absent' } } }] };
  await world.cluster.api.create({
    apiVersion: shop.address.apiVersion,
    kind: 'ApplicationSet',
    metadata: { namespace: world.control, name: 'asks' },
    spec,
  });
  const ask = async (person: string) =>
    (
      await world.call(
        'diffSet',
        { params: { set: 'asks' }, query: { revision: 'other' } },
        await provider.idToken(person),
      )
    ).status;

  expect([await ask('Audrey'), await ask('Rae')]).toEqual([403, 400]);
});

it('gives anonymous callers, once they are switched on, the rights of nobody', async () => {
  await company.configure('argocd-cm', { 'users.anonymous.enabled': 'true' });
  const outcomes = await Promise.all(names.map(async (name) => [name, await outcomeOf(name, null)]));

  expect(outcomes).toEqual(names.map((name) => [name, TABLE[name][1]]));
});

it('gives them the default role, but never the system stream', async () => {
  await company.configure('argocd-rbac-cm', { 'policy.default': 'role:readonly' });
  const { body } = await company.replica.http('GET', '/api/v1/events?limit=1000', undefined, null);

  expect([
    await outcomeOf('getApplication', null),
    await outcomeOf('sync', null),
    await outcomeOf('who', null),
  ]).toEqual(['+', '3', '3']);
  expect(body.items.map(({ stream }: Json) => stream)).not.toContain('system');
});
