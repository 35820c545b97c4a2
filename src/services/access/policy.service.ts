import { Inject, Injectable } from '@nestjs/common';
import { Can, Who } from '../../contract/access.js';
import type { QueryOf } from '../../contract/routes.js';
import { PolicyInForce } from '../../domain/access/policy-in-force.js';
import { groupsIn, readPolicy } from '../../domain/access/policy.js';
import { policyNameOf } from '../../domain/access/rights.js';
import {
  type Action,
  isNamespaced,
  type PolicySubject,
  projectOfSubject,
  WHOLE_LOG,
} from '../../domain/access/subject.js';
import { whoMay } from '../../domain/access/who.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Event } from '../../domain/events/index.js';
import type { Scope } from '../../domain/policy/scope.js';
import { applicationStream, projectStream, qualifiedName, setStream } from '../../domain/streams.js';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SCOPE } from '../../infra/config/options.js';
import { ENVELOPE_COLUMNS, readLatest } from '../../infra/log/read-events.js';
import { type Store, STORE } from '../../infra/log/store.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { ApiError } from '../errors.js';
import { Authorizer } from './authorizer.js';
import type { Caller } from './caller.js';
import { PolicySource } from './policy-source.js';
import { ProjectHistory } from './project-history.js';
import { subjectOfStream } from './stream-subject.js';
import { Workload } from './workload.js';

/** The last sign-in of each person by a time. */
const PEOPLE = `
  SELECT DISTINCT ON (actor, data->>'subject') ${ENVELOPE_COLUMNS} FROM events
  WHERE type = 'SignedIn' AND events.time <= $1::timestamptz AND ($2::text IS NULL OR actor = $2) AND strpos(data::text, 'u0000') = 0
  ORDER BY actor, data->>'subject', position DESC`;

type Question = QueryOf<'who'>;

/** Asks the policy about others, now or as the log had it at a time. */
@Injectable()
export class PolicyService {
  constructor(
    private readonly source: PolicySource,
    private readonly config: ControlConfig,
    private readonly authorizer: Authorizer,
    private readonly documents: DocumentCache,
    private readonly projects: ProjectHistory,
    private readonly workload: Workload,
    @Inject(STORE) private readonly store: Store,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {}

  async can(caller: Caller, query: QueryOf<'can'>): Promise<Can> {
    const { subject: name, group: given = [], at, action } = query;
    const self =
      caller.kind === 'policy' && [caller.actor, caller.subject].includes(name) && given.length === 0 && !at && caller;
    if (!self) await this.authorizer.require(caller, 'get', WHOLE_LOG, 'asking about others, or about the past');
    const subject = await this.subjectOf(caller, query);
    const policy = await this.policyFor(subject, at);
    const person = self
      ? { subject: self.subject, groups: groupsIn(self.claims, policy.policy) }
      : (await this.people(at, name)).at(-1)?.data;
    const groups = [...new Set([...(person?.groups ?? []), ...given])];
    const member = { subject: person?.subject ?? name, groups };
    const object = policyNameOf(subject, this.scope.controlNamespace);
    return { ...member, object, ...policy.rightsFor(member).judge(action as Action, subject) };
  }

  async who(caller: Caller, question: Question): Promise<Who> {
    await this.authorizer.require(caller, 'get', WHOLE_LOG, 'asking who may do something');
    return this.workload.run(caller, async () => {
      const subject = await this.subjectOf(caller, question);
      const policy = await this.policyFor(subject, question.at);
      const { settings } = question.at ? await this.source.recorded(question.at) : this.config.policyDocument();
      const people = (await this.people(question.at))
        .filter(({ data }) => data.method !== 'password')
        .map(({ actor, data }) => ({ name: actor, ...data }));
      const items = whoMay(policy, question.action as Action, subject, { settings, people });
      return { object: policyNameOf(subject, this.scope.controlNamespace), items };
    });
  }

  private async people(at: string | undefined, name?: string): Promise<Event<'SignedIn'>[]> {
    return asEvents(
      await this.store.db.query<Envelope>(PEOPLE, [at ?? 'infinity', name ?? null]),
    ) as Event<'SignedIn'>[];
  }

  private async policyFor(subject: PolicySubject, at: string | undefined): Promise<PolicyInForce> {
    if (!at) return this.source.current();
    const { controlNamespace } = this.scope;
    const name = projectOfSubject(subject) ?? '';
    const last = await readLatest(
      this.store.db,
      projectStream(controlNamespace, name),
      ['ProjectObserved', 'ProjectRemoved'],
      at,
    );
    const document = last?.type === 'ProjectObserved' ? await this.documents.find(last.data.project) : { spec: {} };
    if (!document) throw new ApiError('gone', `project ${name} as it was then has been redacted`);
    return new PolicyInForce(
      readPolicy(await this.source.recorded(at)),
      [{ name, spec: document.spec }],
      controlNamespace,
    );
  }

  private async subjectOf(caller: Caller, { resource, name, project, at }: Question): Promise<PolicySubject> {
    if (resource === 'clusters' || resource === 'repositories' || resource === 'write-repositories')
      return { resource, name, project };
    if (!isNamespaced(resource)) return { resource, name };
    const [own = '', namespace = this.scope.controlNamespace] = name.split('/').reverse();
    const id = { namespace, name: own };
    if (project) return { resource, project, ...id };

    const isSet = resource === 'applicationsets';
    const stream = isSet ? setStream(id) : applicationStream(id);
    const last = await readLatest(
      this.store.db,
      stream,
      [isSet ? 'ApplicationSetObserved' : 'ApplicationObserved'],
      at,
    );
    const found =
      last && (await this.projects.current()).get(stream)?.findLast(({ from }) => from <= last.position)?.project;
    const seen = found && subjectOfStream(stream, found);
    if (seen && (await this.authorizer.allows(caller, 'get', seen))) return { resource, project: found, ...id };
    throw new ApiError(
      'notFound',
      `${qualifiedName(id)} ${at ? 'was not on record then' : 'not found'}; name a project to ask all the same`,
    );
  }
}
