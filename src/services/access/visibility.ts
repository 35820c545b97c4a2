import { Inject, Injectable } from '@nestjs/common';
import type { ApplicationFilter } from '../../contract/index.js';
import { APPLICATION_STREAMS, type ApplicationId, applicationOf, applicationStream } from '../../domain/streams.js';
import type { Scope } from '../../domain/policy/scope.js';
import { SCOPE } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { filterAsync } from '../../lib/filter-async.js';
import type { Visibility } from '../../streams/projections/filters.js';
import { invalidInput } from '../errors.js';
import { Authorizer } from './authorizer.js';
import type { Caller } from './caller.js';
import { namespacesInLog } from './namespaces-in-log.js';
import { subjectOfStream } from './stream-subject.js';

export interface Narrowing {
  id?: ApplicationId;
  namespace?: string;
}

/** The part of the log that a caller asks about and may see. */
@Injectable()
export class RecordVisibility {
  constructor(
    private readonly authorizer: Authorizer,
    @Inject(STORE) private readonly store: Store,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {}

  narrowing({ application, appNamespace }: ApplicationFilter): Narrowing {
    if (!application) return { namespace: appNamespace || undefined };
    const [name = '', given] = application.split('/').reverse();
    if (given && appNamespace && given !== appNamespace) {
      throw invalidInput(['query.appNamespace: differs from the namespace in application']);
    }
    return { id: { namespace: given || appNamespace || this.scope.controlNamespace, name } };
  }

  /** Deleted ones too. */
  async ofApplications(caller: Caller, { id, namespace }: Narrowing = {}): Promise<Visibility> {
    if (id) return this.ofStreams(caller, [applicationStream(id)], { inList: false });
    const all = await namespacesInLog(this.store.db, this.scope);
    const candidates = all.filter((one) => !namespace || one === namespace);
    const namespaces = await filterAsync(candidates, (one) => this.authorizer.seesNamespace(caller, one));
    const closed = new Set(candidates.filter((one) => !namespaces.includes(one)));
    if (closed.size === 0) return { namespaces, streams: [] };
    const streams = await this.streams(APPLICATION_STREAMS);
    const inClosed = streams.filter((stream) => closed.has(applicationOf(stream)?.namespace ?? ''));
    return { ...(await this.ofStreams(caller, inClosed)), namespaces };
  }

  /** With the streams of every other kind, unless it is about applications only. */
  async ofEvents(caller: Caller, narrowing: Narrowing): Promise<Visibility> {
    const applications = await this.ofApplications(caller, narrowing);
    if (narrowing.id || narrowing.namespace) return applications;
    const others = await this.ofStreams(caller, await this.otherStreams());
    return { ...applications, streams: [...applications.streams, ...others.streams] };
  }

  async ofStreams(caller: Caller, streams: string[], { inList = true } = {}): Promise<Visibility> {
    const sees = async (stream: string): Promise<boolean> => {
      const subject = subjectOfStream(stream, '');
      return subject !== null && this.authorizer.allows(caller, 'get', subject, { inList });
    };
    return { namespaces: [], streams: await filterAsync([...new Set(streams)], sees) };
  }

  private async streams(prefix: string): Promise<string[]> {
    return (await this.store.log.streams(prefix)).map(({ stream }) => stream);
  }

  private async otherStreams(): Promise<string[]> {
    const rows = await this.store.db.query<{ stream: string }>(
      'SELECT stream FROM streams WHERE NOT starts_with(stream, $1) AND version > 0',
      [APPLICATION_STREAMS],
    );
    return rows.map(({ stream }) => stream);
  }
}

/** Whether an event is among what is visible. */
export function visibleIn({ namespaces, streams }: Visibility): (event: { stream: string }) => boolean {
  const named = new Set(streams);
  return ({ stream }) => named.has(stream) || namespaces.includes(applicationOf(stream)?.namespace ?? '');
}
