import { type ApplicationState, SNAPSHOT_FORMAT } from '../../domain/application/state.js';
import { type ApplicationId, applicationOf } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import { DatabaseNotWritableError, DatabaseUnavailableError } from '../../infra/log/unavailable.js';
import { messageOf } from '../../lib/logger.js';
import { loadState } from '../../streams/application/load-state.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { digestsIn, reachableBlobs } from '../audit/bundle-export.js';

/** Triggers compare with the state at an application's last status. That stays at hand, unless it is further back than this. */
const MOST_HELD_EVENTS = 100;
const EVENTS_PER_READ = 500;

const LANDMARKS = `
  SELECT version AS tip,
    (SELECT version FROM events WHERE stream = $1 AND position + 0 <= $2 ORDER BY version DESC LIMIT 1) AS reached,
    (SELECT type FROM events WHERE stream = $1 ORDER BY version DESC LIMIT 1) AS "lastType",
    (SELECT max(version) FROM events WHERE stream = $1 AND type = 'StatusChanged') AS status
  FROM streams WHERE stream = $1`;

const WITHOUT_SNAPSHOT = `
  SELECT stream FROM streams WHERE EXISTS (SELECT FROM archived_streams WHERE stream = streams.stream)
    AND NOT EXISTS (SELECT FROM snapshots WHERE stream = streams.stream AND format = $1)`;

const FIRST_OF_OPERATION = 'SELECT version FROM events WHERE operation = $1 ORDER BY position LIMIT 1';

// Who may see an application's past, and where it deployed to, is read from all its specs.
const NAMING_BLOBS = `
  SELECT version, data::text AS text FROM events
  WHERE stream = $1 AND version > $2 AND strpos(data::text, '"sha256:') > 0 AND (position + 0 > $3
    OR may_be_freed(stream, type, operation) OR type IN ('ApplicationObserved', 'ContextObserved', 'StatusImported'))
  ORDER BY version LIMIT ${EVENTS_PER_READ}`;

const OLD_LINKS = `
  SELECT digest, NOT EXISTS (SELECT FROM blobs WHERE digest = link.digest) AS archived FROM stream_blobs AS link
  WHERE stream = $1 AND digest = ANY($2) AND position + 0 <= $3`;

const BRING_BACK = 'INSERT INTO blobs (digest, size, salt, bytes) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING';

interface Landmarks {
  tip: number;
  reached: number | null;
  lastType: string;
  status: number | null;
}

/** Says what an application needs in the database to be driven without the archive. In doubt, that is everything. */
export class Needs {
  /** By stream, why nothing of it is freed. */
  readonly problems = new Map<string, string>();
  private readonly documents: DocumentCache;
  private readonly limits = new Map<string, number>();
  private readonly uses = new Map<string, { version: number; digests: Set<string> } | undefined>();

  constructor(
    private readonly store: Store,
    private readonly horizon: number,
    /** Where the log ended when the run began. */
    private readonly head: number,
  ) {
    this.documents = new DocumentCache(store.blobs);
  }

  /** The version up to which a stream's events may go, since a snapshot now stands in for them. */
  async freeUntil(stream: string): Promise<number> {
    const limit = this.limits.get(stream) ?? (await this.examining(stream, (id) => this.takeSnapshot(stream, id))) ?? 0;
    this.limits.set(stream, limit);
    return limit;
  }

  /** Makes those again that a redaction or a new format has done away with. */
  async restoreSnapshots(): Promise<void> {
    for (const { stream } of await this.store.db.query<{ stream: string }>(WITHOUT_SNAPSHOT, [SNAPSHOT_FORMAT]))
      await this.freeUntil(stream);
  }

  async isUnused(digest: string, streams: string[]): Promise<boolean> {
    for (const stream of streams) {
      if (!this.uses.has(stream))
        this.uses.set(stream, await this.examining(stream, (id) => this.findUses(stream, id)));
      if (this.uses.get(stream)?.digests.has(digest) ?? true) return false;
    }
    return true;
  }

  /** The versions for which `isUnused` has answered. */
  examined(streams: string[]): Record<string, number | undefined> {
    return Object.fromEntries(streams.map((stream) => [stream, this.uses.get(stream)?.version]));
  }

  /** Has `isUnused` look again at those of these streams that have grown. */
  async forgetGrown(streams: string[]): Promise<void> {
    const tips = await this.store.db.query<{ stream: string; version: number }>(
      'SELECT stream, version FROM streams WHERE stream = ANY($1)',
      [streams],
    );
    for (const { stream, version } of tips) if (this.uses.get(stream)?.version !== version) this.uses.delete(stream);
  }

  /** One damaged application must not keep the others from being archived. */
  private async examining<T>(stream: string, examine: (id: ApplicationId) => Promise<T>): Promise<T | undefined> {
    const id = applicationOf(stream);
    try {
      return id ? await examine(id) : undefined;
    } catch (error) {
      if (error instanceof DatabaseUnavailableError || error instanceof DatabaseNotWritableError) throw error;
      this.problems.set(stream, messageOf(error));
      return undefined;
    }
  }

  private async takeSnapshot(stream: string, id: ApplicationId): Promise<number> {
    const [marks] = await this.store.db.query<Landmarks>(LANDMARKS, [stream, this.horizon]);
    if (!marks?.reached) return 0;
    const { tip, reached, lastType, status } = marks;
    const beforeStatus = Math.max((status ?? 0) - 1, tip - MOST_HELD_EVENTS);
    // The last event always stays, so that a reader can tell a stream's end from a gap.
    let version = Math.min(reached, tip - 1, lastType === 'ApplicationRemoved' ? tip : beforeStatus);
    while (version > 0) {
      const state = await this.load(id, version);
      if (state.version !== version) throw new Error(`its events end at version ${state.version}, before ${version}`);
      const unfinished = await this.startOfUnfinished(state);
      if (unfinished === undefined) {
        await this.pin(stream, state);
        return version;
      }
      version = Math.min(unfinished, version) - 1;
    }
    return 0;
  }

  /** A state may have been folded before a redaction, and saved after it. */
  private async pin(stream: string, state: ApplicationState): Promise<void> {
    const { blobs, snapshots } = this.store;
    await snapshots.pin(stream, SNAPSHOT_FORMAT, state.version, state);
    for (const { digest } of await blobs.redactions(this.head)) {
      if (!(await blobs.streamsNaming(digest)).includes(stream)) continue;
      await snapshots.clear([stream]);
      throw new Error('one of its blobs was redacted meanwhile');
    }
  }

  private async startOfUnfinished({ queue, operation, version }: ApplicationState): Promise<number | undefined> {
    if (!operation) return queue[0]?.asked.version;
    const [first] = await this.store.db.query<{ version: number }>(FIRST_OF_OPERATION, [operation.id]);
    return first?.version ?? version;
  }

  private async findUses(stream: string, id: ApplicationId): Promise<{ version: number; digests: Set<string> }> {
    const { db, blobs } = this.store;
    const state = await this.load(id);
    const reached = new Set<string>();
    const visit = async (text: string): Promise<void> => {
      const found = reachableBlobs(this.store, stream, digestsIn(text), reached);
      while (!(await found.next()).done);
    };
    if (state.present || state.operation) await visit(JSON.stringify(state));
    for (let after: number | undefined = 0; after !== undefined;) {
      const rows: { version: number; text: string }[] = await db.query(NAMING_BLOBS, [stream, after, this.horizon]);
      await visit(rows.map(({ text }) => text).join());
      after = rows[EVENTS_PER_READ - 1]?.version;
    }

    const links = await db.query<{ digest: string; archived: boolean }>(OLD_LINKS, [
      stream,
      [...reached],
      this.horizon,
    ]);
    // An event may name a blob of the past again without bringing it along.
    for (const { digest } of links.filter(({ archived }) => archived)) {
      const blob = (await blobs.read([digest])).get(digest);
      if (blob) await db.query(BRING_BACK, [digest, blob.bytes.length, blob.salt, blob.bytes]);
    }
    return { version: state.version, digests: new Set(links.map(({ digest }) => digest)) };
  }

  private load(id: ApplicationId, until?: number): Promise<ApplicationState> {
    return loadState(this.store, id, () => this.documents.open(), until);
  }
}
