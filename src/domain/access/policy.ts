import { type Json, type JsonObject, listAt, textAt, valueAt } from '../../lib/json.js';
import { readDocument, readFlag, type Texts } from '../sign-in/documents.js';
import { type MatchMode, PolicyLines } from './policy-lines.js';

export const POLICY_CONFIG_MAP = 'argocd-rbac-cm';

/** All that the policy is read from, but for the projects. It holds no secret. */
export interface PolicyDocument {
  /** The data of `argocd-rbac-cm`. */
  rbac: Texts;
  /** The keys of `argocd-cm` that bear on rights. */
  settings: Texts;
}

export interface Policy {
  lines: PolicyLines;
  matchMode: MatchMode;
  defaultRole: string;
  /** The claims that hold a person's groups. */
  scopes: string[];
  /** Otherwise `sync` allows a rollback. */
  rollbackHasOwnAction: boolean;
  /** `update` and `delete` on an application allow the same on its resources. */
  resourcesInherit: boolean;
  revisionNeedsOverride: boolean;
}

const SETTINGS =
  /^(server\.rbac\.|accounts\.|admin\.enabled$|users\.anonymous\.enabled$|application\.sync\.requireOverride)/;

const VIEWED =
  'applications applicationsets logs certificates clusters repositories write-repositories projects accounts gpgkeys';
const MANAGED = {
  applications: 'create update update/* delete delete/* sync rollback override action/* redact rotate',
  applicationsets: 'create update delete',
  certificates: 'create update delete',
  clusters: 'create update delete',
  repositories: 'create update delete',
  'write-repositories': 'create update delete',
  projects: 'create update delete',
  accounts: 'update',
  gpgkeys: 'create delete',
  exec: 'create',
};
const BUILT_IN = [
  ...VIEWED.split(' ').map((resource) => `p, role:readonly, ${resource}, get, *, allow`),
  ...Object.entries(MANAGED).flatMap(([resource, actions]) =>
    actions.split(' ').map((action) => `p, role:admin, ${resource}, ${action}, *, allow`),
  ),
  'g, role:admin, role:readonly',
  'g, admin, role:admin',
].join('\n');

export const NO_POLICY: PolicyDocument = { rbac: {}, settings: {} };

export function policyDocumentOf(rbac: Texts, argoConfig: Texts): PolicyDocument {
  return { rbac, settings: Object.fromEntries(Object.entries(argoConfig).filter(([key]) => SETTINGS.test(key))) };
}

/** It must not be used if `lines.problems` has any. */
export function readPolicy({ rbac, settings }: PolicyDocument): Policy {
  const lines = new PolicyLines().add('built-in', BUILT_IN, 'glob');
  const written = rbac['policy.matchMode']?.trim() || 'glob';
  const matchMode = written === 'regex' ? 'regex' : 'glob';
  if (written !== matchMode) lines.warnings.push('policy.matchMode is neither glob nor regex, and counts as glob');
  for (const key of Object.keys(rbac).sort()) {
    if (/^policy\.(.*\.)?csv$/.test(key)) lines.add(key, rbac[key] ?? '', matchMode);
    else if (!['policy.default', 'policy.matchMode', 'scopes'].includes(key))
      lines.warnings.push(`${key} is not a known key`);
  }
  const flag = (key: string): boolean | undefined => readFlag(settings, key, lines.warnings);
  return {
    lines,
    matchMode,
    defaultRole: rbac['policy.default']?.trim() ?? '',
    scopes: readScopes(rbac, lines.problems),
    rollbackHasOwnAction: flag('server.rbac.rollback.enforce.enable') ?? false,
    resourcesInherit: flag('server.rbac.disableApplicationFineGrainedRBACInheritance') === false,
    revisionNeedsOverride: flag('application.sync.requireOverridePrivilegeForRevisionSync') ?? false,
  };
}

function readScopes(rbac: Texts, problems: string[]): string[] {
  const scopes = readDocument(rbac, 'scopes', problems) ?? ['groups'];
  if (Array.isArray(scopes) && scopes.every((scope) => typeof scope === 'string')) return scopes;
  problems.push('scopes must be a list such as [groups, email]');
  return [];
}

export function groupsIn(claims: JsonObject, { scopes }: Pick<Policy, 'scopes'>): string[] {
  const values = scopes.flatMap((scope) => valueAt(claims, scope) ?? []);
  return [...new Set(values.filter((value) => typeof value === 'string'))];
}

/** What a project's roles add, for questions about that project only. One malformed line voids them all. */
export function readProjectRoles(project: string, spec: Json | undefined, mode: MatchMode): PolicyLines {
  const lines = new PolicyLines();
  for (const role of listAt(spec, 'roles')) {
    const name = textAt(role, 'name') ?? '';
    const texts = (field: string): string[] => listAt(role, field).filter((item) => typeof item === 'string');
    const [place, subject] = [`project ${project}, role ${name}`, `proj:${project}:${name}`];
    lines.add(place, `p, ${subject}, projects, get, ${project}, allow`, 'glob');
    lines.add(`${place}, policies`, texts('policies').join('\n'), mode);
    lines.add(
      `${place}, groups`,
      texts('groups')
        .map((group) => `g, ${group}, ${subject}`)
        .join('\n'),
      mode,
    );
  }
  return lines;
}
