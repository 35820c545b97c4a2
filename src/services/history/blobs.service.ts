import { Inject, Injectable } from '@nestjs/common';
import type { Redaction } from '../../contract/index.js';
import { WHOLE_LOG } from '../../domain/access/subject.js';
import { RULES_VERSION } from '../../domain/operation/rules.js';
import { redactedCopyOf } from '../../domain/redaction.js';
import { isInScope, type Scope } from '../../domain/policy/scope.js';
import { applicationOf, applicationStream } from '../../domain/streams.js';
import { SCOPE } from '../../infra/config/options.js';
import { CommonRules } from '../../infra/log/common-rules.js';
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
import { derivedBlobs } from './derived-blobs.js';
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
    private readonly rules: CommonRules,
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
      const parts = { store, documents, applications };
      const refuse = (why: string): never => {
        throw new ApiError('precondition', `blob ${digest} cannot be redacted: ${why}`);
      };
      const refusal = await reasonToKeep(parts, digest, streams);
      if (refusal) refuse(refusal);
      if (redactedCopyOf(await documents.find(digest)) && (await this.rules.version()) < RULES_VERSION)
        refuse('an older synclog is running, which could not do without it; finish the upgrade first');
      const derived = await derivedBlobs(parts, digest, streams);
      for (const made of derived) {
        const why = await reasonToKeep(parts, made, await this.streamsNaming(made));
        if (why) refuse(`its image names are also in blob ${made}, and ${why}`);
      }
      // The blob itself goes last, so that a redaction which is cut short can be asked for again.
      for (const made of derived) await this.erase(made, reason, caller);
      const position = await this.erase(digest, reason, caller);
      await documents.forgetRedacted();
      await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
      return { digest, position, streams, derived };
    });
  }

  private async erase(digest: string, reason: string, { actor }: Caller): Promise<number | null> {
    const copy = redactedCopyOf(await this.documents.find(digest));
    const redactedCopy = copy && this.documents.make(copy).blob;
    const { event } = await redactBlob(this.store, { digest, reason, actor, redactedCopy });
    return event?.position ?? null;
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
