import { Injectable } from '@nestjs/common';
import { type ApplicationState, isFollowed } from '../../../domain/application/state.js';
import { applicationStream } from '../../../domain/streams.js';
import { Runtime } from '../../../app/runtime.js';
import type { Caller } from '../../../services/access/caller.js';
import { Budget } from '../../../services/access/budget.js';
import { Refusals } from '../access/refusals.js';
import { Rights } from '../access/rights.js';
import { ApiError } from '../../../services/errors.js';
import { waitUntil } from './wait-until.js';

const LONGEST_WAIT_MS = 30_000;

@Injectable()
export class Refresher {
  private readonly readersBudget = new Budget({ perCaller: 300, inAll: 3000 });

  constructor(
    private readonly runtime: Runtime,
    private readonly rights: Rights,
    private readonly refusals: Refusals,
  ) {}

  /** Resolves once the status shows the refresh, or after a while. */
  async refresh(caller: Caller, state: ApplicationState, hard: boolean): Promise<void> {
    const { id } = state;
    const actor = caller.actor;
    await this.refusals.recording({ caller, action: 'refresh', application: id }, async () => {
      // It renders again, which rolls the passwords that a chart draws.
      if (hard) return this.rights.require(caller, ['sync', 'update'], id, 'a hard refresh');
      const { sync, update } = await this.rights.abilities(caller, id, 'may');
      if (!sync && !update && !this.readersBudget.spend(actor))
        throw new ApiError('busy', 'too many refreshes; try later');
    });
    if (!isFollowed(state)) return;
    const recorder = this.runtime.recorder(applicationStream(id));
    const [event] = await recorder.append([{ type: 'RefreshRequested', data: { hard, cause: 'api' } }], { actor });
    const { applications } = this.runtime;
    const isShown = async (): Promise<boolean> =>
      !state.present || (state.version >= (event?.version ?? 0) && !(await applications.view(state)).reconciling);
    await waitUntil(applications, id, isShown, LONGEST_WAIT_MS);
  }
}
