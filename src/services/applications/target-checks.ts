import { Injectable } from '@nestjs/common';
import { deletionsBeyond, deletionsIn, revisionBeyond } from '../../domain/agreement.js';
import { otherRevision, requestedRevisions } from '../../domain/application/start.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Agreement } from '../../domain/records.js';
import { formatRef } from '../../domain/resource.js';
import type { Setup } from '../../domain/setup.js';
import { automationOf, SyncRequest } from '../../domain/spec/application.js';
import { listSome } from '../../lib/text.js';
import { EffectDeps } from '../../streams/application/effects/deps.js';
import { previewDiff, previewHead } from '../../streams/application/effects/preview.js';
import type { Caller } from '../access/caller.js';
import { Workload } from '../access/workload.js';
import { ApiError } from '../errors.js';
import { ReadModels } from '../read-models.js';

/** Asks the source itself, where the last poll is too old to judge a request by. */
@Injectable()
export class TargetChecks {
  constructor(
    private readonly effects: EffectDeps,
    private readonly models: ReadModels,
    private readonly workload: Workload,
  ) {}

  /** Refuses at once what the operation would refuse. That checks again, since a commit may land in between. */
  async requireAgreed(
    caller: Caller,
    state: ApplicationState,
    sync: SyncRequest['sync'],
    agreed: Agreement['agreed'],
  ): Promise<void> {
    if (sync.manifests?.length) return;
    await this.models.config();
    const options = { revisions: requestedRevisions(sync) };
    const diff = await this.workload.run(caller, () => previewDiff(this.effects, state, options));

    const extra = sync.prune ? deletionsBeyond(agreed, deletionsIn(diff.resources, sync.resources)) : [];
    const changes = [
      revisionBeyond(agreed, diff.revisions),
      extra.length > 0 && `it would also delete ${listSome(extra.map(formatRef), ', ')}`,
    ].filter(Boolean);
    if (changes.length > 0) throw new ApiError('precondition', `nothing was done: ${changes.join('; ')}`);
  }

  /** What the target resolves to. A revision that looks like another may be a head that no poll has seen yet. */
  async resolutionFor(
    state: ApplicationState,
    setup: Setup,
    sync: SyncRequest['sync'],
  ): Promise<ApplicationState['resolution']> {
    if (!automationOf(setup.spec) || otherRevision(state, setup.sources, sync) === undefined) return state.resolution;
    await this.models.config();
    return { asOf: state.version, revisions: await previewHead(this.effects, state) };
  }
}
