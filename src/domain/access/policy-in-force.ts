import { LRUCache } from 'lru-cache';
import type { Json, JsonObject } from '../../lib/json.js';
import { PolicyLines } from './policy-lines.js';
import { groupsIn, type Policy, readProjectRoles } from './policy.js';
import { type PolicyMember, Rights } from './rights.js';

/** The policy that is in force, with the roles of the projects. */
export class PolicyInForce {
  readonly projects = new Map<string, PolicyLines>();
  readonly warnings: string[];
  private readonly rights = new LRUCache<string, Rights>({ max: 1000 });

  constructor(
    readonly policy: Policy,
    projects: { name: string; spec: Json | undefined }[],
    private readonly controlNamespace: string,
    /** Why the policy in the cluster is not this one. */
    readonly problems: string[] = [],
  ) {
    this.warnings = [...policy.lines.warnings];
    for (const { name, spec } of projects) {
      const lines = readProjectRoles(name, spec, policy.matchMode);
      if (lines.problems.length === 0) this.projects.set(name, lines);
      this.warnings.push(
        ...lines.warnings,
        ...lines.problems.map((problem) => `no role of the project counts: ${problem}`),
      );
    }
  }

  /** `key` is the same only for the same subject and claims. */
  rightsOf({ key, subject, claims }: { key: string; subject: string; claims: JsonObject }): Rights {
    const rights = this.rights.get(key) ?? this.rightsFor({ subject, groups: groupsIn(claims, this.policy) });
    this.rights.set(key, rights);
    return rights;
  }

  rightsFor(member: PolicyMember): Rights {
    return new Rights(this.policy, this.projects, member, this.controlNamespace);
  }
}
