import { Inject, Injectable } from '@nestjs/common';
import type { Redaction } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import { isInScope, type Scope } from '../../domain/policy/scope.js';
import { applicationOf, applicationStream } from '../../domain/streams.js';
import { SCOPE } from '../../infra/config/options.js';
import { redactBlob } from '../../infra/log/redact.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import type { Span } from '../../streams/projections/filters.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { OtherApplications } from '../access/other-applications.js';
import { Refusals } from '../access/refusals.js';
import { RecordVisibility } from '../access/visibility.js';
import { Workload } from '../access/workload.js';
import { type ApplicationRef, Catalog } from '../applications/catalog.js';
import { runReaches, runWithin } from '../audit/bundle-export.js';
import { isUsedBy, reasonToKeep } from './reason-to-keep.js';
import { ApiError } from '../errors.js';
import { ReadModels } from '../read-models.js';

const LINK = 'SELECT position FROM stream_blobs WHERE digest = $1 AND stream = $2';

function blobNotFound(digest: string): ApiError {
  return new ApiError('notFound', `blob ${digest} not found`);
}

@Injectable()
export class BlobsService {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly documents: DocumentCache,
    private readonly applications: ApplicationIndex,
    @Inject(SCOPE) private readonly scope: Scope,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly visibility: RecordVisibility,
    private readonly authorizer: Authorizer,
    private readonly refusals: Refusals,
    private readonly workload: Workload,
    private readonly others: OtherApplications,
  ) {}

  /** One that this application's events name or, without an application, any events that the caller sees. */
  async read(caller: Caller, digest: string, application?: ApplicationRef): Promise<Uint8Array> {
    const own = application && applicationStream(this.catalog.idOf(application));
    const streams = (await this.streamsNaming(digest)).filter((stream) => !own || stream === own);
    const visible = await this.visibility.ofStreams(caller, streams, { inList: !own });
    if (visible.streams.length === 0 && !(await this.isNamedWithin(caller, visible.spans ?? [], digest)))
      throw blobNotFound(digest);
    const bytes = await this.store.blobs.bytesOf(digest);
    if (!bytes) throw new ApiError('gone', `blob ${digest} has been redacted`);
    return this.others.maskBytes(caller, bytes);
  }

  redact(caller: Caller, { digest, reason }: { digest: string; reason: string }): Promise<Redaction> {
    const { store, documents, applications } = this;
    return this.refusals.recording({ caller, action: 'redact', application: null }, async () => {
      await this.authorizer.require(caller, 'redact', WHOLE_LOG, `redacting ${digest}`);
      const streams = await this.streamsNaming(digest);
      if (streams.length === 0) throw blobNotFound(digest);
      await this.models.applications.fully();
      const refusal = await reasonToKeep({ store, documents, applications }, digest, streams);
      if (refusal) throw new ApiError('precondition', `blob ${digest} cannot be redacted: ${refusal}`);
      const { event } = await redactBlob(store, { digest, reason, actor: caller.actor });
      await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
      return { digest, position: event?.position ?? null, streams };
    });
  }

  /** A blob is linked to a stream once, so one from before a move has to be looked for in what came after. */
  private async isNamedWithin(caller: Caller, spans: Span[], digest: string): Promise<boolean> {
    const { store, documents, applications } = this;
    for (const span of spans) {
      const [link] = await store.db.query<{ position: number }>(LINK, [digest, span.stream]);
      if (!link || link.position >= span.until) continue;
      if (link.position >= span.from) return true;
      const id = span.until === Number.MAX_SAFE_INTEGER && applicationOf(span.stream);
      if (id && (await isUsedBy({ store, documents, applications }, id, digest))) return true;
      const [run] = await runWithin(store.db, span);
      if (run && (await this.workload.run(caller, () => runReaches(store, run, digest)))) return true;
    }
    return false;
  }

  private async streamsNaming(digest: string): Promise<string[]> {
    return (await this.store.blobs.streamsNaming(digest)).filter((stream) => {
      const id = applicationOf(stream);
      return !id || isInScope(this.scope, id.namespace);
    });
  }
}
