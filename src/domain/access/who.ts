import { allowsAnonymous, readAccounts } from '../sign-in/accounts.js';
import type { Texts } from '../sign-in/documents.js';
import { PolicyInForce } from './policy-in-force.js';
import type { PolicyMember, PolicyVerdict } from './rights.js';
import { type Action, type PolicySubject, projectOfSubject } from './subject.js';

/** Someone who has signed in, and whom no line can name. */
const UNNAMED = '\n';

export interface Holder extends PolicyVerdict {
  kind: 'anyone' | 'signed-in' | 'name' | 'person';
  name: string;
}

interface Known {
  /** Those of a `PolicyDocument`. */
  settings: Texts;
  people: (PolicyMember & { name: string })[];
}

/** All whom a policy allows something: by default, by a name in its lines, and those people who bear one of these. */
export function whoMay(
  inForce: PolicyInForce,
  action: Action,
  subject: PolicySubject,
  { settings, people }: Known,
): Holder[] {
  const judge = (member: PolicyMember): PolicyVerdict => inForce.rightsFor(member).judge(action, subject);
  const ofStranger = judge({ subject: '', groups: [] });
  const byDefault = ofStranger.allowed ? ofStranger : judge({ subject: UNNAMED, groups: [] });
  if (byDefault.allowed) {
    const isOpen = ofStranger.allowed && allowsAnonymous(settings);
    return [{ kind: isOpen ? 'anyone' : 'signed-in', name: inForce.policy.defaultRole, ...byDefault }];
  }

  const layers = [inForce.policy.lines, inForce.projects.get(projectOfSubject(subject) ?? '') ?? []].flat();
  const accounts = readAccounts(settings, {}, []);
  const names = [...new Set(layers.flatMap(({ rules, roles }) => [...rules.keys(), ...roles.keys()]))].filter(
    (name) => !name.startsWith('role:') && accounts.get(name)?.enabled !== false,
  );
  const holders: Holder[] = [
    ...names.sort().map((name) => ({ kind: 'name' as const, name, ...judge({ subject: name, groups: [] }) })),
    ...people.map((person) => ({ kind: 'person' as const, name: person.name, ...judge(person) })),
  ];
  return holders.filter(({ allowed }) => allowed);
}
