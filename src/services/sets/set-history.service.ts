import { Inject, Injectable } from '@nestjs/common';
import type { QueryOf, ResponseOf } from '../../contract/routes.js';
import { SetExplanation, SetReplay } from '../../contract/sets.js';
import { asEvents } from '../../domain/events/index.js';
import { setDecider } from '../../domain/set/decide.js';
import { type Cause, SetHistory } from '../../domain/set/history.js';
import { named } from '../../domain/set/state.js';
import { type ApplicationId, qualifiedName, setStream } from '../../domain/streams.js';
import { PAGE_SIZE } from '../../infra/log/read-events.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { DocumentCache } from '../../streams/store/documents.js';
import type { Caller } from '../access/caller.js';
import { RecordVisibility, visibleIn } from '../access/visibility.js';
import { Workload } from '../access/workload.js';
import { replayStream } from '../audit/replay.js';
import { ApiError, invalidInput } from '../errors.js';
import { SetCatalog, type SetRef } from './set-catalog.js';

/** Why a set's Applications came and went. */
@Injectable()
export class SetHistoryService {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly documents: DocumentCache,
    private readonly catalog: SetCatalog,
    private readonly workload: Workload,
    private readonly visibility: RecordVisibility,
  ) {}

  /** The cursor counts changes from the oldest, so it holds while new ones are added. */
  async history(caller: Caller, ref: SetRef, query: QueryOf<'setHistory'>): Promise<ResponseOf<'setHistory'>> {
    const { application, cursor, limit } = query;
    if (cursor !== undefined && !/^\d{1,15}$/.test(cursor)) throw invalidInput(['query.cursor: is not one of ours']);
    const { changes } = await this.fold(caller, ref);
    const earlier = changes
      .filter((change) => !application || change.application === application)
      .slice(0, Number(cursor ?? Infinity));
    const start = Math.max(earlier.length - limit, 0);
    return { items: earlier.slice(start).reverse(), nextCursor: start > 0 ? String(start) : null };
  }

  async explain(caller: Caller, ref: SetRef, application: string): Promise<SetExplanation> {
    const { state, changes, generated } = await this.fold(caller, ref);
    const history = changes.filter((change) => change.application === application);
    const exists = named(state.members, application)?.live.owned ?? false;
    const own = generated.get(application);
    if (!own && !exists && history.length === 0) {
      throw new ApiError(
        'notFound',
        `ApplicationSet ${qualifiedName(state.id)} never had an Application ${application}`,
      );
    }
    if (!own || !state.generation) return { application, exists, generated: null, history };
    const { generator, row } = own.application;
    const answer = (await this.documents.find(state.generation.parameters))?.generators[generator];
    const place = `generators[${generator}]${answer ? `.${answer.type}` : ''}`;
    const parameters = answer?.parameters[row] ?? null;
    return { application, exists, generated: { generator: place, parameters, since: own.since }, history };
  }

  async replay(caller: Caller, ref: SetRef): Promise<SetReplay> {
    const { id } = await this.catalog.find(caller, ref);
    return this.workload.run(caller, async () =>
      replayStream(setDecider, await this.store.log.readStream(setStream(id)), (digest) =>
        this.store.blobs.bytesOf(digest),
      ),
    );
  }

  /** With the changes from its time in projects that the caller sees. */
  private async fold(caller: Caller, ref: SetRef): Promise<Pick<SetHistory, 'state' | 'changes' | 'generated'>> {
    const { id } = await this.catalog.find(caller, ref);
    const { state, changes, generated } = await this.foldAll(caller, id);
    const stream = setStream(id);
    const isVisible = visibleIn(await this.visibility.ofStreams(caller, [stream], { inList: false }));
    const shown = (cause: Cause): Cause =>
      isVisible({ stream, ...cause })
        ? cause
        : { position: cause.position, time: cause.time, actor: null, message: 'it came about in another project' };
    for (const entry of generated.values()) entry.since = shown(entry.since);
    const visible = changes.filter(({ position }) => isVisible({ stream, position }));
    return { state, generated, changes: visible.map((change) => ({ ...change, cause: shown(change.cause) })) };
  }

  private foldAll(caller: Caller, id: ApplicationId): Promise<SetHistory> {
    return this.workload.run(caller, async () => {
      const history = new SetHistory(id);
      for (;;) {
        const page = await this.store.log.readStream(setStream(id), { after: history.state.version, limit: PAGE_SIZE });
        for (const event of asEvents(page)) {
          const documents = this.documents.open();
          await documents.load([SetHistory.documentOf(event)]);
          history.add(event, documents);
        }
        if (page.length < PAGE_SIZE) return history;
      }
    });
  }
}
