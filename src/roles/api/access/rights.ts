import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { type Json, valueAt } from '../../../lib/json.js';
import { isInScope } from '../../../domain/policy/scope.js';
import {
  APPLICATION_STREAMS,
  type ApplicationId,
  applicationOf,
  applicationStream,
  PROJECT_STREAMS,
  qualifiedName,
  SYSTEM_STREAM,
} from '../../../domain/streams.js';
import type { Visibility } from '../../../streams/projections/filters.js';
import { Runtime } from '../../../app/runtime.js';
import type { Abilities } from '../../../contract/index.js';
import { ApiError } from '../../../services/errors.js';
import type { Caller, KubernetesUser as User } from '../../../services/access/caller.js';
import { namedInRoles } from './named-in-roles.js';
import { namespacesInLog } from './namespaces-in-log.js';
import { review, REVIEW_TTL_MS } from '../../../services/access/review.js';

const PARALLEL_REVIEWS = 16;
/** Finding the rights to single names takes too much to repeat every few seconds. */
const NAMES_TTL_MS = 30_000;

export type Verb = 'get' | 'sync' | 'update' | 'redact';

/** Without a name, about all objects of the namespace; without a namespace, about all of the cluster. */
interface Question {
  verb: Verb;
  resource: 'applications' | 'appprojects';
  namespace?: string;
  name?: string;
}

const keyOf = (caller: Caller, { verb, resource, namespace = '', name = '' }: Question): string =>
  `${caller.key} ${verb} ${resource} ${namespace}/${name}`;

/** Also for one that exists and that the caller may not see, so that the two cannot be told apart. */
export function applicationNotFound(id: ApplicationId): ApiError {
  return new ApiError('notFound', `application ${qualifiedName(id)} not found`);
}

/** What Kubernetes lets a caller do. Nobody has a right to a foreign Application, not even the admin. */
@Injectable()
export class Rights {
  private readonly limit = pLimit(PARALLEL_REVIEWS);
  private readonly answers = new LRUCache<string, boolean, { user: User; question: Question }>({
    max: 5000,
    ttl: REVIEW_TTL_MS,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }) => this.limit(() => this.review(context.user, context.question)),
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
    fetchMethod: async () => ({ names: await namedInRoles(this.runtime.clusters.local) }),
  });

  constructor(private readonly runtime: Runtime) {}

  async may(caller: Caller, verb: Verb, { namespace, name }: ApplicationId): Promise<boolean> {
    if (!this.isOurs(namespace)) return false;
    if (await this.mayInNamespace(caller, verb, namespace)) return true;
    return this.ask(caller, { verb, resource: 'applications', namespace, name });
  }

  /** For lists. A right to a single name may take a minute to show here. */
  async mayInList(caller: Caller, verb: Verb, { namespace, name }: ApplicationId): Promise<boolean> {
    if (!this.isOurs(namespace)) return false;
    if (await this.mayInNamespace(caller, verb, namespace)) return true;
    const question: Question = { verb, resource: 'applications', namespace, name };
    const { names } = await this.candidates.forceFetch(caller.key);
    if (names?.has(name) === false || this.namedDenials.has(keyOf(caller, question))) return false;
    const allowed = await this.ask(caller, question);
    if (!allowed) this.namedDenials.set(keyOf(caller, question), true);
    return allowed;
  }

  private async mayInNamespace(caller: Caller, verb: Verb, namespace: string): Promise<boolean> {
    const question: Question = { verb, resource: 'applications' };
    return (await this.ask(caller, question)) || this.ask(caller, { ...question, namespace });
  }

  async abilities(caller: Caller, id: ApplicationId, ask: 'may' | 'mayInList'): Promise<Abilities> {
    const [sync, update] = await Promise.all([this[ask](caller, 'sync', id), this[ask](caller, 'update', id)]);
    return { sync, update };
  }

  async requireVisible(caller: Caller, id: ApplicationId): Promise<void> {
    if (!(await this.may(caller, 'get', id))) throw applicationNotFound(id);
  }

  /** Of an application that the caller is known to see. Any one of the verbs will do. */
  async require(caller: Caller, verbs: Verb[], id: ApplicationId, purpose: string): Promise<void> {
    for (const verb of verbs) if (await this.may(caller, verb, id)) return;
    const subject = `application ${qualifiedName(id)}`;
    throw new ApiError('forbidden', `permission denied: ${purpose} needs the verb ${verbs.join(' or ')} on ${subject}`);
  }

  async seesStream(caller: Caller, stream: string): Promise<boolean> {
    if (stream === SYSTEM_STREAM) return this.seesWholeLog(caller);
    const id = applicationOf(stream);
    if (id) return this.mayInList(caller, 'get', id);
    const [namespace, name] = stream.slice(PROJECT_STREAMS.length).split('/');
    const question: Question = { verb: 'get', resource: 'appprojects', namespace };
    return (await this.ask(caller, question)) || this.ask(caller, { ...question, name });
  }

  /** They may get all projects, and all applications of each namespace that has had one. */
  async seesWholeLog(caller: Caller, moreNamespaces: string[] = []): Promise<boolean> {
    const { controlNamespace } = this.runtime.options.scope;
    if (!(await this.ask(caller, { verb: 'get', resource: 'appprojects', namespace: controlNamespace }))) return false;
    if (await this.ask(caller, { verb: 'get', resource: 'applications' })) return true;
    const namespaces = [...new Set([...(await this.namespaces()), ...moreNamespaces])];
    return (await this.openNamespaces(caller, namespaces)).length === namespaces.length;
  }

  /** The applications, deleted ones too, that a caller sees of those that a filter names. */
  async visibility(
    caller: Caller,
    { id, namespace }: { id?: ApplicationId; namespace?: string } = {},
  ): Promise<Visibility> {
    if (id) return { namespaces: [], streams: (await this.may(caller, 'get', id)) ? [applicationStream(id)] : [] };
    const candidates = (await this.namespaces()).filter((one) => !namespace || one === namespace);
    const namespaces = await this.openNamespaces(caller, candidates);
    const closed = new Set(candidates.filter((one) => !namespaces.includes(one)));
    return { namespaces, streams: closed.size > 0 ? await this.visibleByName(caller, closed) : [] };
  }

  /** Only an application that some role names can be visible in a namespace that is closed to the caller. */
  private async visibleByName(caller: Caller, closed: Set<string>): Promise<string[]> {
    const { names } = await this.candidates.forceFetch(caller.key);
    const streams = (await this.runtime.store.log.streams(APPLICATION_STREAMS)).flatMap(({ stream }) => {
      const id = applicationOf(stream);
      return id && closed.has(id.namespace) && names?.has(id.name) !== false ? stream : [];
    });
    return filterAsync(streams, (stream) => this.seesStream(caller, stream));
  }

  async visibleStreams(caller: Caller, prefix: string): Promise<string[]> {
    const streams = (await this.runtime.store.log.streams(prefix)).map(({ stream }) => stream);
    return filterAsync(streams, (stream) => this.seesStream(caller, stream));
  }

  async requireWholeLog(caller: Caller, purpose: string, moreNamespaces?: string[]): Promise<void> {
    if (await this.seesWholeLog(caller, moreNamespaces)) return;
    throw new ApiError(
      'forbidden',
      `permission denied: ${purpose} needs the right to get all applications and projects`,
    );
  }

  async mayRedact(caller: Caller): Promise<boolean> {
    const { controlNamespace } = this.runtime.options.scope;
    return (await this.mayInNamespace(caller, 'redact', controlNamespace)) && this.seesWholeLog(caller);
  }

  private async namespaces(): Promise<string[]> {
    const { store, options } = this.runtime;
    const all = new Set([options.scope.controlNamespace, ...(await namespacesInLog(store.db))]);
    return [...all].filter((namespace) => this.isOurs(namespace));
  }

  private openNamespaces(caller: Caller, namespaces: string[]): Promise<string[]> {
    return filterAsync(namespaces, (namespace) => this.mayInNamespace(caller, 'get', namespace));
  }

  private isOurs(namespace: string): boolean {
    return isInScope(this.runtime.options.scope, namespace);
  }

  private async ask(caller: Caller, question: Question): Promise<boolean> {
    if (caller.kind !== 'kubernetes') return caller.kind === 'admin-token';
    return this.answers.forceFetch(keyOf(caller, question), { context: { user: caller.user, question } });
  }

  private async review({ username, uid, groups, extra }: User, question: Question): Promise<boolean> {
    const spec = { user: username, uid, groups, extra, resourceAttributes: { group: 'argoproj.io', ...question } };
    return valueAt(await review(this.runtime.clusters.local.client, 'SubjectAccessReview', spec), 'allowed') === true;
  }
}

export async function filterAsync<T>(items: T[], keeps: (item: T) => Promise<boolean>): Promise<T[]> {
  const kept = await pLimit(PARALLEL_REVIEWS).map(items, keeps);
  return items.filter((_, index) => kept[index]);
}
