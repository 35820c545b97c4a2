import { Injectable } from '@nestjs/common';
import { type ApplicationId, PROJECT_STREAMS, SYSTEM_STREAM } from '../../../domain/streams.js';
import type { Visibility } from '../../../streams/projections/filters.js';
import { Runtime } from '../../../app/runtime.js';
import type { Caller } from '../../../services/access/caller.js';
import { Rights } from '../access/rights.js';
import type { ApplicationFilter, OperationDetail } from '../../../contract/index.js';
import { ApiError, invalidInput } from '../../../services/errors.js';
import { ReadModels } from '../read-models.js';

export interface Narrowing {
  id?: ApplicationId;
  namespace?: string;
}

/** The part of the log that a caller asks about and may see. */
@Injectable()
export class RecordVisibility {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly rights: Rights,
  ) {}

  narrowing({ application, appNamespace }: ApplicationFilter): Narrowing {
    if (!application) return { namespace: appNamespace || undefined };
    const [name = '', given] = application.split('/').reverse();
    if (given && appNamespace && given !== appNamespace) {
      throw invalidInput(['query.appNamespace: differs from the namespace in application']);
    }
    return { id: { namespace: given || appNamespace || this.runtime.options.scope.controlNamespace, name } };
  }

  /** For a question to the read models, which have caught up by the time that this resolves. */
  async ofHistory(caller: Caller, narrowing: Narrowing = {}): Promise<Visibility> {
    const [visibility] = await Promise.all([this.rights.visibility(caller, narrowing), this.models.history.briefly()]);
    return visibility;
  }

  /** With the streams of projects and of the system, unless it is about applications only. */
  async ofEvents(caller: Caller, narrowing: Narrowing): Promise<Visibility> {
    const { namespaces, streams } = await this.rights.visibility(caller, narrowing);
    if (narrowing.id || narrowing.namespace) return { namespaces, streams };
    const others = await Promise.all(
      [PROJECT_STREAMS, SYSTEM_STREAM].map((prefix) => this.rights.visibleStreams(caller, prefix)),
    );
    return { namespaces, streams: [...streams, ...others.flat()] };
  }

  async findOperation(caller: Caller, idOrPrefix: string): Promise<OperationDetail | null> {
    return this.models.queries.operation(await this.ofHistory(caller), idOrPrefix);
  }

  async operation(caller: Caller, idOrPrefix: string): Promise<OperationDetail> {
    const operation = await this.findOperation(caller, idOrPrefix);
    if (!operation) throw operationNotFound(idOrPrefix);
    return operation;
  }
}

export function operationNotFound(id: string): ApiError {
  return new ApiError('notFound', `operation ${id} not found`);
}
