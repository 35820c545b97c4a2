import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Action, Subject } from '../../domain/access/subject.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import type { Scope } from '../../domain/policy/scope.js';
import { SCOPE } from '../../infra/config/options.js';
import { atMost } from '../../lib/at-most.js';
import { type Json, valueAt } from '../../lib/json.js';
import type { KubernetesCaller, KubernetesUser } from './caller.js';
import { namedInRoles } from './named-in-roles.js';
import { review, REVIEW_TTL_MS } from './review.js';

const PARALLEL_REVIEWS = 16;
/** Finding the rights to single names takes too much to repeat every few seconds. */
const NAMES_TTL_MS = 30_000;

/** Without a name, about all objects of the namespace; without a namespace, about all of the cluster. */
interface Attributes {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

const ARGO = 'argoproj.io';
const SECRETS = { group: '', resource: 'secrets' };
const CONFIG_MAPS = { group: '', resource: 'configmaps' };

/** What is no object of its own is judged by the objects that hold it. */
const RESOURCES: Record<Subject['resource'], Pick<Attributes, 'group' | 'resource' | 'subresource'>> = {
  applications: { group: ARGO, resource: 'applications' },
  applicationsets: { group: ARGO, resource: 'applicationsets' },
  logs: { group: ARGO, resource: 'applications', subresource: 'logs' },
  exec: { group: ARGO, resource: 'applications', subresource: 'exec' },
  projects: { group: ARGO, resource: 'appprojects' },
  audit: { group: ARGO, resource: 'applications' },
  accounts: SECRETS,
  clusters: SECRETS,
  repositories: SECRETS,
  'write-repositories': SECRETS,
  certificates: CONFIG_MAPS,
  gpgkeys: CONFIG_MAPS,
  extensions: CONFIG_MAPS,
};

/** Whoever may edit an Application can put any manifest in its place, and change or prune any of its resources. */
export function verbOf(action: Action): string {
  if (action === 'rollback') return 'sync';
  return action === 'override' || action.includes('/') ? 'update' : action;
}

const keyOf = ({ key }: KubernetesCaller, { verb, resource, subresource, namespace, name }: Attributes): string =>
  [key, verb, resource, subresource, namespace, name].join(' ');

/** What Kubernetes lets one of its users do. */
@Injectable()
export class KubernetesRights {
  private readonly limit = pLimit(PARALLEL_REVIEWS);
  private readonly answers = new LRUCache<string, boolean, { user: KubernetesUser; attributes: Attributes }>({
    ...atMost(5000),
    ttl: REVIEW_TTL_MS,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }) => this.limit(() => this.review(context.user, context.attributes)),
  });
  private readonly namedDenials = new LRUCache<string, true>({
    maxSize: 8 * 2 ** 20,
    sizeCalculation: (_, key) => key.length,
    ttl: NAMES_TTL_MS,
  });
  /** By caller, so that whoever has just been given a role does not get what was read for another. */
  private readonly candidates = new LRUCache<string, { names: Set<Json> | null }>({
    max: 1000,
    ttl: NAMES_TTL_MS,
    ignoreFetchAbort: true,
    fetchMethod: async () => ({ names: await namedInRoles(this.clusters.local) }),
  });

  constructor(
    private readonly clusters: Clusters,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {}

  /** In a list, a right to a single name may take a minute to show. */
  async allows(caller: KubernetesCaller, action: Action, subject: Subject, inList: boolean): Promise<boolean> {
    const namespace = 'namespace' in subject ? subject.namespace : this.scope.controlNamespace;
    if (await this.allowsAll(caller, action, subject.resource, namespace)) return true;
    // Kubernetes asks about a create before it knows the name, so a right to a single name never allows one.
    if (action === 'create') return false;
    if (!('namespace' in subject) && subject.resource !== 'projects') return false;

    const { name } = subject;
    const attributes = { verb: verbOf(action), namespace, name, ...RESOURCES[subject.resource] };
    if (!inList) return this.ask(caller, attributes);
    const { names } = await this.candidates.forceFetch(caller.key);
    if (names?.has(name) === false || this.namedDenials.has(keyOf(caller, attributes))) return false;
    const allowed = await this.ask(caller, attributes);
    if (!allowed) this.namedDenials.set(keyOf(caller, attributes), true);
    return allowed;
  }

  /** About every object of a namespace or, without one, of the cluster. */
  async allowsAll(
    caller: KubernetesCaller,
    action: Action,
    resource: Subject['resource'],
    namespace?: string,
  ): Promise<boolean> {
    const attributes = { verb: verbOf(action), ...RESOURCES[resource] };
    return (await this.ask(caller, attributes)) || this.ask(caller, { namespace, ...attributes });
  }

  private ask(caller: KubernetesCaller, attributes: Attributes): Promise<boolean> {
    return this.answers.forceFetch(keyOf(caller, attributes), { context: { user: caller.user, attributes } });
  }

  private async review(user: KubernetesUser, resourceAttributes: Attributes): Promise<boolean> {
    const { username, uid, groups, extra } = user;
    const spec = { user: username, uid, groups, extra, resourceAttributes };
    return valueAt(await review(this.clusters.local.client, 'SubjectAccessReview', spec), 'allowed') === true;
  }
}
