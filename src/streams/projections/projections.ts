import { Batcher } from '../../lib/batcher.js';
import { Feed } from '../../infra/log/feed.js';
import type { Store } from '../../infra/log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { DocumentCache } from '../store/documents.js';
import { RunningOperations } from './write/operation-states.js';
import { projectNext } from './write/project-next.js';

export { rebuildProjections } from './rebuild.js';

/** While nobody is asking, events gather for this long, so that a rollout costs a write a second. */
const GATHER_MS = 1000;

export interface Projections {
  /** Resolves once the read models show all that was committed before the call, or once they are stopped. */
  catchUp(): Promise<void>;
  stop(): Promise<void>;
}

export interface ProjectionParts {
  store: Store;
  documents: DocumentCache;
  logger: Logger;
}

/** Keeps the read models up with the log. Any number of processes may do so at once: each batch is written by one. */
export function startProjections(parts: ProjectionParts): Projections {
  return new Projector(parts);
}

class Projector implements Projections {
  private readonly runs = new Batcher<void, void>(
    async (callers) => {
      await this.run();
      return callers;
    },
    { maxItems: Infinity },
  );
  private readonly unwatch: () => void;
  private readonly running = new RunningOperations();
  private position = 0;
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(private readonly parts: ProjectionParts) {
    this.unwatch = Feed.of(parts.store.db, parts.logger).watch(() => this.schedule());
    this.schedule();
  }

  catchUp(): Promise<void> {
    return this.runs.add();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.unwatch();
    clearTimeout(this.timer);
    await this.runs.add().catch(() => undefined);
  }

  private schedule(): void {
    if (this.stopped) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.catchUp().catch((err: unknown) => {
        this.parts.logger.warn({ err, position: this.position }, 'Could not update the history; retrying');
        this.schedule();
      });
    }, GATHER_MS).unref();
  }

  private async run(): Promise<void> {
    if (this.stopped) return;
    const { store, documents } = this.parts;
    const head = await store.log.head();
    // Only another process can have emptied the read models since we last looked.
    if (store.db.embedded && this.position >= head) return;
    do this.position = await projectNext(store.db, documents, this.running, head);
    while (this.position < head && !this.stopped);
  }
}
