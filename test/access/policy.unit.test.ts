import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Json } from '../../dev/kube-api.js';
import { PolicyInForce } from '../../src/domain/access/policy-in-force.js';
import { groupsIn, readPolicy } from '../../src/domain/access/policy.js';
import { whoMay } from '../../src/domain/access/who.js';
import { matchesGlob } from '../../src/domain/policy/glob.js';

function given(csv: string, { rbac = {}, settings = {}, roles = [] as Json[] } = {}) {
  const policy = readPolicy({ rbac: { 'policy.csv': csv, ...rbac }, settings });
  const inForce = new PolicyInForce(policy, [{ name: 'red', spec: { roles } }], 'argocd');
  const subjectOf = (object: string): Json => {
    const [project, ...rest] = object.split('/');
    return { resource: 'applications', project, name: rest.pop(), namespace: rest.pop() ?? 'argocd' };
  };
  /** `member` is the subject, and then its groups. */
  const judge = ([subject = '', ...groups]: string[], action: Json, object: string) =>
    inForce.rightsFor({ subject, groups }).judge(action, subjectOf(object));
  return {
    inForce,
    subjectOf,
    judge,
    may: (...question: Parameters<typeof judge>) => judge(...question).allowed,
    ...policy.lines,
  };
}

describe('a policy', () => {
  it('has the built-in roles, and nothing else by default', () => {
    const { may } = given('g, ops, role:readonly');

    expect([may(['admin'], 'action/apps/Deployment/restart', 'red/a'), may(['x', 'ops'], 'get', 'red/team/a')]).toEqual(
      [true, true],
    );
    expect([may(['x', 'ops'], 'sync', 'red/a'), may(['x'], 'get', 'red/a')]).toEqual([false, false]);
  });

  it('lets a deny beat any allow of the same name, and says by which lines', () => {
    const { judge } = given(
      '# Teams\ng, "Dev, EU", role:dev\ng, role:dev, role:admin\np, role:dev, applications, sync, */prod-*, deny',
    );

    expect(judge(['x', 'Dev, EU'], 'sync', 'red/prod-a')).toMatchObject({
      allowed: false,
      rule: { place: 'policy.csv:4' },
      through: [{ place: 'policy.csv:2' }],
    });
    expect(judge(['x', 'Dev, EU'], 'sync', 'red/test-a').allowed).toBe(true);
  });

  it('asks the default role and each group apart, and only groups that a g line names', () => {
    const { may } = given(
      'p, x, applications, *, */*, deny\ng, ops, role:admin\np, lone, applications, sync, */*, allow',
      { rbac: { 'policy.default': 'role:readonly' } },
    );

    expect([
      may(['x'], 'get', 'red/a'),
      may(['x', 'ops'], 'sync', 'red/a'),
      may(['y', 'lone'], 'sync', 'red/a'),
    ]).toEqual([true, true, false]);
  });

  it('names an application outside the control namespace with its namespace', () => {
    const { may } = given('p, x, applications, get, red/a, allow\np, x, applications, get, red/team/b, allow');

    expect(['red/a', 'red/team/a', 'red/b', 'red/team/b'].map((object) => may(['x'], 'get', object))).toEqual([
      true,
      false,
      false,
      true,
    ]);
  });

  it('joins policy.*.csv, as people save them, and reads regular expressions', () => {
    const rbac = { 'policy.team.csv': '\ufeffg, x, role:a\r\n\r\n', 'policy.matchMode': 'regex' };
    const { may } = given('p, role:a, applications, get|sync, ^red/a\\d+$, allow', { rbac });

    expect([may(['x'], 'sync', 'red/a12'), may(['x'], 'sync', 'red/ab'), may(['admin'], 'sync', 'red/ab')]).toEqual([
      true,
      false,
      true,
    ]);
  });

  it("follows argocd-cm on rollbacks and on an application's resources", () => {
    const csv =
      'p, x, applications, sync, */*, allow\np, x, applications, delete, */*, allow\np, y, applications, delete/*/Pod/*/*, */*, allow';
    const settings = {
      'server.rbac.rollback.enforce.enable': 'true',
      'server.rbac.disableApplicationFineGrainedRBACInheritance': 'false',
    };
    const ask = ({ may }: Json) => [
      may(['x'], 'rollback', 'red/a'),
      may(['x'], 'delete//Pod/n/p', 'red/a'),
      may(['y'], 'delete//Pod/n/p', 'red/a'),
      may(['y'], 'delete', 'red/a'),
    ];

    expect([ask(given(csv)), ask(given(csv, { settings }))]).toEqual([
      [true, false, true, false],
      [false, true, true, false],
    ]);
  });

  it("keeps a project's roles, and its tokens, to that project", () => {
    const roles = [{ name: 'ci', groups: ['builders'], policies: ['p, proj:red:ci, applications, sync, */*, allow'] }];
    const { may } = given('g, proj:red:ci, role:readonly', { roles });

    expect([may(['x', 'builders'], 'sync', 'red/a'), may(['proj:red:ci'], 'get', 'red/a')]).toEqual([true, true]);
    expect([may(['x', 'builders'], 'sync', 'blue/a'), may(['proj:red:ci'], 'get', 'blue/a')]).toEqual([false, false]);
  });

  it.each([
    ['glob', '*/*', false],
    ['glob', '*', true],
    ['regex', '.*/.*', false],
    ['regex', '.*', true],
  ])('takes the %s %s for all projects only if it matches their names', (mode, pattern, isAll) => {
    const csv = ['applications', 'projects'].map((resource) => `p, x, ${resource}, get, ${pattern}, allow`).join('\n');
    const rights = given(csv, { rbac: { 'policy.matchMode': mode } }).inForce.rightsFor({ subject: 'x', groups: [] });

    expect(rights.judge('get', { resource: 'projects', name: 'red' }).allowed).toBe(isAll);
    expect([rights.allowsAll('get', 'applications'), rights.allowsAll('get', 'projects')]).toEqual([true, isAll]);
  });

  it("gives all who sign in the rights of a project's role that the default role has", () => {
    const roles = [{ name: 'view', policies: ['p, proj:red:view, applications, get, */*, allow'] }];
    const rbac = { 'policy.default': 'role:staff' };
    const { may, inForce, subjectOf } = given('g, role:staff, proj:red:view', { roles, rbac });
    const settings = { 'users.anonymous.enabled': 'true' };

    expect([may(['x'], 'get', 'red/a'), may(['proj:red:ci'], 'get', 'red/a')]).toEqual([true, true]);
    expect([may([''], 'get', 'red/a'), may(['proj:blue:ci'], 'get', 'red/a'), may(['x'], 'get', 'blue/a')]).toEqual([
      false,
      false,
      false,
    ]);
    expect(whoMay(inForce, 'get', subjectOf('red/a'), { settings, people: [] })).toMatchObject([
      { kind: 'signed-in', name: 'role:staff' },
    ]);
  });

  it('names the line that does not parse, and those that do nothing', () => {
    expect(given('g, a, b\np, x, applications, get\ng, "a, b').problems).toEqual([
      expect.stringContaining('policy.csv:2'),
      expect.stringContaining('policy.csv:3'),
    ]);
    expect(given('p, x, applications, get, */*, allow # all').warnings).toEqual([
      expect.stringContaining('policy.csv:1 has no effect'),
    ]);
    expect(given('g, x, role:admin\np, x, applications, get, red/[, deny').may(['x'], 'get', 'red/a')).toBe(false);
  });

  it('takes groups from the claims that scopes names', () => {
    const policy = readPolicy({ rbac: { scopes: '[roles, email]' }, settings: {} });

    expect(groupsIn({ groups: ['a'], roles: ['b', 7], email: 'c@example.com' }, policy)).toEqual([
      'b',
      'c@example.com',
    ]);
  });

  it('lists who may, without roles and disabled accounts', () => {
    const { inForce, subjectOf } = given('g, ops, role:admin\ng, guests, role:readonly');
    const people = [{ name: 'dana@example.com', subject: 'id', groups: ['ops'] }];
    const holders = whoMay(inForce, 'sync', subjectOf('red/a'), { settings: { 'admin.enabled': 'false' }, people });

    expect(holders.map(({ kind, name }) => `${kind} ${name}`)).toEqual(['name ops', 'person dana@example.com']);
  });

  it('agrees with a plain reading of its lines, and calls a right unlimited only if it is', () => {
    const pattern = fc.constantFrom(
      '*',
      '*/*',
      '**',
      '*/*/*',
      'red/*',
      'r*',
      'red/a',
      '*/a',
      'blue/*',
      'red/team/*',
      '{red,blue}/?',
      'redder/*',
    );
    const lines = fc.array(fc.tuple(pattern, fc.constantFrom('allow', 'allow', 'deny')), { maxLength: 5 });
    const objects = ['red/a', 'red/bb', 'red/team/a', 'blue/a', 'redder/a'];

    fc.assert(
      fc.property(lines, lines, (global, ofRed) => {
        const csv = (rules: typeof global) =>
          rules.map(([object, effect]) => `p, x, applications, get, "${object}", ${effect}`);
        const { may, inForce } = given(csv(global).join('\n'), { roles: [{ name: 'r', policies: csv(ofRed) }] });
        const expected = objects.map((object) => {
          const effects = [...global, ...(object.startsWith('red/') ? ofRed : [])]
            .filter(([glob]) => matchesGlob(glob, object))
            .map(([, effect]) => effect);
          return effects.includes('allow') && !effects.includes('deny');
        });
        expect(objects.map((object) => may(['x'], 'get', object))).toEqual(expected);
        if (inForce.rightsFor({ subject: 'x', groups: [] }).allowsAll('get', 'applications'))
          expect(expected).not.toContain(false);
      }),
      { seed: 18, numRuns: 300 },
    );
  });
});
