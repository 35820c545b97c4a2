import { sameJson } from '../../lib/json.js';
import type { Queryable } from './database.js';
import type { LeaseGrant } from './leases.js';
import type { WatcherGroup } from './watcher-group.js';

const SURVEY = `
  SELECT name, shards.term, holder, coalesce(expires_at > clock_timestamp(), false) AS "isHeld", renewed_at AS "renewedAt"
  FROM shards LEFT JOIN watchers ON id = holder`;

// It passes over a row that an append has locked: appends lock them in any order, so waiting could deadlock.
const HAND_TO = `
  WITH given AS (
    SELECT name COLLATE "C" AS name, term FROM jsonb_to_recordset($2::text::jsonb) AS given(name text, term bigint)
  ), created AS (
    INSERT INTO shards (name, term, holder) SELECT name, 1, $1::text FROM given WHERE term = 0 ORDER BY name
    ON CONFLICT DO NOTHING RETURNING name, term
  ), moved AS (
    UPDATE shards SET term = term + 1, holder = $1::text
    WHERE name IN (SELECT name FROM shards JOIN given USING (name, term) FOR UPDATE OF shards SKIP LOCKED)
    RETURNING name, term
  )
  SELECT * FROM created UNION ALL SELECT * FROM moved`;

interface ShardRow extends LeaseGrant {
  holder: string | null;
  isHeld: boolean;
  /** When its holder was last heard from. Null if that one has left in good order. */
  renewedAt: string | Date | null;
}

export interface ShardListener {
  /** Called once shards are taken and before they count as held, to catch up with what the last holder wrote. */
  prepare(names: string[]): Promise<void>;
  /** `abandonedAt` is when the holder of some of them was last heard from, if it died. */
  gained(names: string[], abandonedAt: string | undefined): void;
  /** They no longer count as held. Appends under them pass until this resolves. */
  leaving(names: string[]): Promise<void>;
}

/** How many of `count` shards are the member's. Shares differ by one at most, and the earlier members get the rest. */
export function shareOf(count: number, member: string, members: string[]): number {
  const rank = members.indexOf(member);
  return rank < 0 ? 0 : Math.ceil((count - rank) / members.length) || 0;
}

/** One watcher's shards. It gives up what it has beyond its share and takes what is free, so few move and none is stolen. */
export class Shards {
  private readonly held = new Map<string, LeaseGrant>();
  private readonly leaving = new Map<string, LeaseGrant>();
  /** Kept, since the group goes on to the next tenure while a statement of this one may still be under way. */
  private readonly member: string;
  private members: string[] = [];
  /** The members and the kinds for which it has exactly its shares. */
  private settledFor: unknown;

  constructor(
    private readonly db: Queryable,
    private readonly group: WatcherGroup,
    private readonly listener: ShardListener,
  ) {
    this.member = group.member;
  }

  has(name: string): boolean {
    return this.held.has(name);
  }

  names(): string[] {
    return [...this.held.keys()];
  }

  /** For one that is not held, a grant that passes no fence. */
  grantOf(name: string): LeaseGrant {
    return this.held.get(name) ?? this.leaving.get(name) ?? { name, term: 0 };
  }

  /** One call at a time. Each kind is a list of shards, and is shared out by itself. */
  async balance(kinds: string[][]): Promise<void> {
    const { group } = this;
    if (group.hasOthers || this.members.length !== 1) this.members = await group.readyMembers();
    const situation = [this.members, kinds];
    if (sameJson(situation, this.settledFor)) return;
    this.settledFor = undefined;

    const shares = kinds.map((names) => ({ names, size: shareOf(names.length, this.member, this.members) }));
    const kept = new Set(shares.flatMap(({ names, size }) => this.heldOf(names).slice(0, size)));
    await this.leave(this.names().filter((name) => !kept.has(name)));

    const rows = new Map((await this.db.query<ShardRow>(SURVEY)).map((row) => [row.name, row]));
    // These include any that were taken by a statement whose answer was lost.
    const surplus = [...rows.values()].filter(({ name, holder }) => holder === this.member && !this.has(name));
    const isRid = (await this.handTo(null, surplus)).length === surplus.length;
    const free = shares.flatMap(({ names, size }) =>
      names.filter((name) => !this.has(name) && !rows.get(name)?.isHeld).slice(0, size - this.heldOf(names).length),
    );
    await this.take(free, rows);
    if (isRid && shares.every(({ names, size }) => this.heldOf(names).length === size)) this.settledFor = situation;
  }

  private heldOf(names: string[]): string[] {
    return names.filter((name) => this.has(name));
  }

  private async leave(names: string[]): Promise<void> {
    if (names.length === 0) return;
    for (const name of names) {
      this.leaving.set(name, this.grantOf(name));
      this.held.delete(name);
    }
    await this.listener.leaving(names).finally(() => this.leaving.clear());
  }

  private async take(names: string[], rows: Map<string, ShardRow>): Promise<void> {
    const asSurveyed = names.map((name) => rows.get(name) ?? { name, term: 0 });
    const grants = await this.handTo(this.member, asSurveyed);
    if (grants.length === 0) return;
    const taken = grants.map(({ name }) => name);
    await this.listener.prepare(taken);
    for (const grant of grants) this.held.set(grant.name, grant);
    const times = taken.flatMap((name) => rows.get(name)?.renewedAt ?? []).map((at) => new Date(at).toISOString());
    this.listener.gained(taken, times.sort()[0]);
  }

  /** Moves those whose term is still the given one, and raises it. */
  private async handTo(holder: string | null, shards: LeaseGrant[]): Promise<LeaseGrant[]> {
    const given = shards.map(({ name, term }) => ({ name, term }));
    return given.length > 0 ? this.db.query<LeaseGrant>(HAND_TO, [holder, JSON.stringify(given)]) : [];
  }
}
