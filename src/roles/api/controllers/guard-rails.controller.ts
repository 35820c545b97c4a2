import { Controller } from '@nestjs/common';
import type { Deletions, DependencyGraph, PauseState, Waiting } from '../../../contract/index.js';
import { GuardRailsService } from '../../../services/applications/guard-rails.service.js';
import { WaitingListService } from '../../../services/applications/waiting-list.service.js';
import { applicationRef } from '../http/application-ref.js';
import { type Call, Checked, Serves } from '../http/serves.js';

@Controller()
export class GuardRailsController {
  constructor(
    private readonly rails: GuardRailsService,
    private readonly waiting: WaitingListService,
  ) {}

  @Serves('pause')
  pause(@Checked() { caller, params, query, body }: Call<'pause'>): Promise<PauseState> {
    return this.rails.pause(caller, applicationRef({ params, query }), body);
  }

  @Serves('resume')
  resume(@Checked() { caller, params, query, body }: Call<'resume'>): Promise<PauseState> {
    const ref = applicationRef({ params, query });
    return body.deletions
      ? this.rails.resumeDeletions(caller, ref, body.reason)
      : this.rails.resume(caller, ref, body.reason);
  }

  @Serves('listDeletions')
  deletions(@Checked() call: Call<'listDeletions'>): Promise<Deletions> {
    return this.rails.deletions(call.caller, applicationRef(call));
  }

  @Serves('approveDeletions')
  approve(@Checked() { caller, params, query, body }: Call<'approveDeletions'>): Promise<Deletions> {
    return this.rails.approve(caller, applicationRef({ params, query }), body);
  }

  @Serves('listWaiting')
  listWaiting(@Checked() { caller }: Call<'listWaiting'>): Promise<Waiting> {
    return this.waiting.list(caller);
  }

  @Serves('dependencyGraph')
  graph(@Checked() { caller, query }: Call<'dependencyGraph'>): Promise<DependencyGraph> {
    return this.rails.graph(caller, query);
  }
}
