import { Controller, Res } from '@nestjs/common';
import type { Response } from 'express';
import { exportBundle } from '../../../services/audit/bundle-export.js';
import type { BundleSelection } from '../../../services/audit/bundle-format.js';
import { latestCheckpoint } from '../../../infra/log/checkpoints.js';
import { trustedKeyId } from '../../../infra/log/signing.js';
import { verifyLog } from '../../../services/audit/verify-log.js';
import { applicationOf, applicationStream, projectStream } from '../../../domain/streams.js';
import { Batcher } from '../../../lib/batcher.js';
import { checkedTime } from '../../../streams/projections/read/conditions.js';
import { Runtime } from '../../../app/runtime.js';
import { applicationNotFound, filterAsync, Rights } from '../access/rights.js';
import { Catalog } from '../applications/catalog.js';
import type { PublicKey, SignedCheckpoint, Verification } from '../../../contract/index.js';
import { ApiError, invalidInput } from '../../../services/errors.js';
import { sendChunks } from '../http/send.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { Workload } from '../http/workload.js';
import { ReadModels } from '../read-models.js';
import { operationNotFound, RecordVisibility } from './visibility.js';

const SYNCED_IN_PROJECT = 'SELECT DISTINCT stream FROM operations WHERE project = $1';

@Controller()
export class AuditController {
  /** Callers that come at once share one reading of the log. */
  private readonly checkpoints = new Batcher<void, SignedCheckpoint>(
    async (callers) => {
      const checkpoint = await latestCheckpoint(this.runtime.store);
      return callers.map(() => checkpoint);
    },
    { maxItems: Infinity },
  );

  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly visibility: RecordVisibility,
    private readonly rights: Rights,
    private readonly workload: Workload,
  ) {}

  @Serves('checkpoint')
  checkpoint(): Promise<SignedCheckpoint> {
    return this.checkpoints.add();
  }

  @Serves('publicKey')
  publicKey(): PublicKey {
    const { ids, publicKey } = this.runtime.store.keyring;
    return { keyId: ids.signing, publicKey };
  }

  @Serves('verify')
  async verify(@Checked() { caller, body }: Call<'verify'>): Promise<Verification> {
    await this.rights.requireWholeLog(caller, 'verifying the log');
    try {
      trustedKeyId(body.publicKey);
    } catch {
      throw invalidInput(['body.publicKey: is not a key in PEM form']);
    }
    return this.workload.run(caller, () => verifyLog(this.runtime.store, body));
  }

  @Serves('exportBundle')
  async export(@Checked() call: Call<'exportBundle'>, @Res() response: Response): Promise<void> {
    const selection = await this.selectionOf(call);
    await this.workload.run(call.caller, async () => {
      const lines = await exportBundle(this.runtime.store, selection);
      await sendChunks(response.attachment('synclog-bundle.jsonl').type('application/x-ndjson'), lines);
    });
  }

  private async selectionOf({ caller, query }: Call<'exportBundle'>): Promise<BundleSelection> {
    const { operation, project, since, until } = query;
    for (const time of [since, until]) if (time) checkedTime(time);
    const narrowing = this.visibility.narrowing(query);
    if (operation) {
      if (project || since || until) throw invalidInput(['query.operation: cannot go with project, since or until']);
      const found = await this.models.queries.operation(await this.visibility.ofHistory(caller, narrowing), operation);
      if (!found) throw operationNotFound(operation);
      return { operation: found.id };
    }
    const visibility = await this.visibility.ofEvents(caller, narrowing);
    const named = new Set(visibility.streams);
    const isVisible = (stream: string): boolean =>
      visibility.namespaces.includes(applicationOf(stream)?.namespace ?? '') || named.has(stream);
    const all = project
      ? await this.streamsOf(project)
      : (await this.runtime.store.log.streams('')).map(({ stream }) => stream);
    const streams = all.filter(isVisible);
    if (streams.length > 0) return { streams, since, until };
    throw narrowing.id ? applicationNotFound(narrowing.id) : new ApiError('notFound', 'there is nothing to export');
  }

  /** The project's own, and those of the applications that are in it or were synced in it. */
  private async streamsOf(project: string): Promise<string[]> {
    const { applications, options, store } = this.runtime;
    await Promise.all([this.models.applications.briefly(), this.models.history.briefly()]);
    const members = await filterAsync(
      applications.all(),
      async (state) => (await this.catalog.outline(state)).project === project,
    );
    const synced = await store.db.query<{ stream: string }>(SYNCED_IN_PROJECT, [project]);
    const streams = [...members.map(({ id }) => applicationStream(id)), ...synced.map(({ stream }) => stream)];
    return [projectStream(options.scope.controlNamespace, project), ...new Set(streams)];
  }
}
