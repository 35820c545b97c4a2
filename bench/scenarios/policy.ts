import { SignJWT } from 'jose';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { seconds } from '../report.js';
import type { Rig } from '../rig.js';
import { application, CONTROL_NAMESPACE, forEach, names } from '../workload.js';

const TEAMS = 100;
const LINES_PER_TEAM = 20;
const ROUNDS = 9;
const KEY = 'benchmark';

/** The account is in every team, so every line counts, and it sees every application by a line about its project. */
function policy(): string {
  const linesOf = (team: number): string[] => [
    `g, reader, role:team-${team}`,
    ...Array.from({ length: LINES_PER_TEAM - 2 }, (_, line) => {
      const [action, effect] = [['get', 'sync', '*'][line % 3], line % 2 ? 'deny' : 'allow'];
      return `p, role:team-${team}, applications, ${action}, team-${team}/*-other-${line}, ${effect}`;
    }),
    `p, role:team-${team}, applications, get, team-${team}/*, allow`,
  ];
  return Array.from({ length: TEAMS }, (_, team) => linesOf(team).join('\n')).join('\n');
}

async function measure(rig: Rig, count: number): Promise<Figures> {
  const { api } = rig.cluster;
  const named = (name: string) => ({ apiVersion: 'v1', metadata: { namespace: CONTROL_NAMESPACE, name } });
  await api.patch({ kind: 'Secret', ...named('argocd-secret') }, { stringData: { 'server.secretkey': KEY } });
  await api.create({ kind: 'ConfigMap', ...named('argocd-cm'), data: { 'accounts.reader': 'login' } });
  await api.create({ kind: 'ConfigMap', ...named('argocd-rbac-cm'), data: { 'policy.csv': policy() } });
  const all = names(count);
  const spec = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
  for (let team = 0; team < TEAMS; team++)
    await api.create({ ...named(`team-${team}`), apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', spec });
  rig.repository.commit({ 'empty/README.md': 'Nothing to apply' });
  await forEach(all, (name) => {
    const manifest = application(name, rig.repository.url, {});
    manifest.spec.project = `team-${Number(name.split('-')[1]) % TEAMS}`;
    manifest.spec.source.path = 'empty';
    return api.create(manifest);
  });
  const synclog = await rig.launch();
  await rig.applications.until(all, ({ status }) => status?.sync?.status === 'Synced');
  await rig.settle();

  const reader = await new SignJWT({ iss: 'argocd', sub: 'reader:login' })
    .setIssuedAt()
    .setProtectedHeader({ alg: 'HS256' })
    .sign(Buffer.from(KEY));
  const figures: Figures = {};
  for (const list of ['applications', 'summaries']) {
    const time = (token: string): Promise<number> =>
      seconds(async () => {
        const { body } = await synclog.http('GET', `/api/v1/${list}`, undefined, token);
        if (body.items?.length !== count) throw new Error(`The list has ${body.items?.length} of ${count}`);
      });
    const rounds: [admin: number, reader: number][] = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push([await time(synclog.token), await time(reader)]);
    figures[`/${list}, as the admin`] = ['ms', ...rounds.map(([admin]) => admin * 1000)];
    figures[`/${list}, under the policy`] = ['ms', ...rounds.map(([, own]) => own * 1000)];
    figures[`/${list}, the ratio`] = ['×', ...rounds.map(([admin, own]) => own / admin)];
  }
  return figures;
}

export function largePolicy(options: BenchOptions): Promise<void> {
  const { apps = 5000 } = options;
  return compareModes(`Listing ${apps} applications under ${TEAMS * LINES_PER_TEAM} lines of policy`, options, (rig) =>
    measure(rig, apps),
  );
}
