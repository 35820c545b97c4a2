import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { pause, withDeadline } from '../lib/pause.js';
import { type Projections, startProjections } from '../streams/projections/projections.js';
import { Queries } from '../streams/projections/queries.js';
import { ControlConfig } from '../infra/config/control-config.js';
import { SegmentUnavailableError } from '../infra/log/archive/archive.js';
import { STORE, type Store } from '../infra/log/store.js';
import { LOGGER, type Logger } from '../lib/logger.js';
import { Readiness } from '../lib/readiness.js';
import { ApplicationIndex } from '../streams/application/application-index.js';
import { DocumentCache } from '../streams/store/documents.js';
import { ApiError } from './errors.js';

const BRIEFLY_MS = 2000;
const AT_MOST_MS = 15_000;

/** Something that follows the log. */
class Follower {
  hasCaughtUp = false;

  constructor(
    private readonly subject: string,
    private readonly source: { catchUp(): Promise<void> },
  ) {}

  /** For a read: what is a moment old will do, but not what is still being loaded. */
  async briefly(): Promise<void> {
    if (!this.hasCaughtUp) return this.fully();
    const waited = new AbortController();
    await Promise.race([this.fully(), pause(BRIEFLY_MS, waited.signal)]).finally(() => waited.abort());
  }

  async fully(): Promise<void> {
    await withDeadline(AT_MOST_MS, this.catchUp()).catch((error: unknown) => {
      const why = error instanceof SegmentUnavailableError ? `: ${error.message}` : '';
      throw new ApiError('unavailable', `${this.subject} cannot be brought up to date with the log just now${why}`);
    });
  }

  async catchUp(): Promise<void> {
    await this.source.catchUp();
    this.hasCaughtUp = true;
  }
}

/** All that the API answers from. Any replica has the same, since all of it follows from the log. */
@Injectable()
export class ReadModels implements OnApplicationBootstrap, OnModuleDestroy {
  readonly applications: Follower;
  readonly history: Follower;
  readonly queries: Queries;
  private readonly projections: Projections;

  constructor(
    @Inject(STORE) store: Store,
    documents: DocumentCache,
    index: ApplicationIndex,
    private readonly controlConfig: ControlConfig,
    private readonly readiness: Readiness,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    this.projections = startProjections({ store, documents, logger });
    this.applications = new Follower('the applications', index);
    this.history = new Follower('the history', this.projections);
    this.queries = new Queries(store, documents);
  }

  onApplicationBootstrap(): void {
    const load = (): void => {
      this.applications.catchUp().catch((err: unknown) => this.logger.warn({ err }, 'Could not load the applications'));
    };
    load();
    this.readiness.add('api', () => {
      if (this.applications.hasCaughtUp) return null;
      load();
      return 'it is loading the applications';
    });
  }

  /** Argo CD's ConfigMaps and Secrets, without which no private repository or remote cluster can be reached. */
  async config(): Promise<ControlConfig> {
    await withDeadline(AT_MOST_MS, this.controlConfig.synced).catch(() => {
      throw new ApiError('unavailable', 'the ConfigMaps and Secrets of the control namespace cannot be read just now');
    });
    return this.controlConfig;
  }

  onModuleDestroy(): Promise<void> {
    return this.projections.stop();
  }
}
