import { isStorableTime } from '../../../lib/time.js';
import { APPLICATION_STREAMS, type ApplicationId, applicationStream } from '../../../domain/streams.js';
import { type Destined, type Filter, type Period, QueryError, type Visibility } from '../filters.js';
import type { Page } from '../../../contract/records.js';
import { resourceTerm } from '../terms.js';

/** `NAMESPACE/NAME`, from the `stream` column. */
export const APPLICATION = `substr(stream, ${APPLICATION_STREAMS.length + 1})`;

/** For a row of `events`, the namespace of its Application. */
export const NAMESPACE = `CASE WHEN starts_with(stream, '${APPLICATION_STREAMS}') THEN split_part(stream, '/', 2) END`;

/** The operations that set out to write into a namespace, or to it. Hooks count. */
export function operationsWritingInto(namespace: string): string {
  return `SELECT operation FROM events
    WHERE type IN ('ApplyStarted', 'PruneStarted', 'NamespaceApplyStarted') AND namespace_touched(data) = ${namespace}
    UNION ALL SELECT id FROM archived_operations WHERE namespaces @> ARRAY[${namespace}::text]`;
}

/** A WHERE clause that begins with what the caller may see, and its parameters. */
export class Conditions {
  readonly parameters: unknown[] = [];
  private readonly clauses: string[] = [];

  /** `namespace` is the SQL for the namespace of a row's Application. */
  constructor(visibility: Visibility, namespace = 'namespace') {
    this.add(`(${namespace} = ANY(${this.value(visibility.namespaces)}) OR ${this.within(visibility)})`);
  }

  private within({ streams, spans = [] }: Visibility): string {
    const parts = ['false'];
    if (streams.length > 0) parts.push(`stream = ANY(${this.value(streams)})`);
    if (spans.length > 0) {
      const [names, lows, highs] = (['stream', 'from', 'until'] as const).map((key) =>
        this.value(spans.map((span) => span[key])),
      );
      parts.push(`(stream = ANY(${names}) AND EXISTS (
        SELECT FROM unnest(${names}::text[], ${lows}::bigint[], ${highs}::bigint[]) AS span(name, low, high)
        WHERE name = stream AND position >= low AND position < high))`);
    }
    return `(${parts.join(' OR ')})`;
  }

  get sql(): string {
    return this.clauses.join(' AND ');
  }

  /** The placeholder that stands for a value. */
  value(value: unknown): string {
    if ([value].flat().some((item) => typeof item === 'string' && item.includes('\0'))) {
      throw new QueryError('A filter cannot hold a NUL character.');
    }
    return `$${this.parameters.push(value)}`;
  }

  add(clause: string): void {
    this.clauses.push(clause);
  }

  /** Adds nothing for a filter that was not given. */
  when(value: unknown, clause: (placeholder: string) => string): void {
    if (value !== undefined) this.add(clause(this.value(value)));
  }

  ofApplication(application: ApplicationId | undefined): void {
    this.when(application && applicationStream(application), (stream) => `stream = ${stream}`);
  }

  /** All of a filter but its period. `touches` gives the clause for a row that is about a namespace in another way. */
  narrow(filter: Filter & Destined, touches: (namespace: string) => string): void {
    const { application, search, namespace, toNamespace, toCluster } = filter;
    this.ofApplication(application);
    this.when(
      search?.toLowerCase(),
      (part) => `starts_with(stream, '${APPLICATION_STREAMS}') AND strpos(${APPLICATION}, ${part}) > 0`,
    );
    if (toCluster) this.add(this.within(toCluster));
    if (toNamespace) this.add(`(${this.within(toNamespace)} OR ${touches(this.value(namespace))})`);
  }

  during(column: string, { since, until }: Period): void {
    this.when(since ? checkedTime(since) : undefined, (time) => `${column} >= ${time}`);
    this.when(until ? checkedTime(until) : undefined, (time) => `${column} <= ${time}`);
  }
}

/** In UTC, and within the years that PostgreSQL reads in this form. */
export function checkedTime(time: string): string {
  const iso = Number.isNaN(Date.parse(time)) ? '' : new Date(time).toISOString();
  if (!isStorableTime(iso)) throw new QueryError(`"${time}" is not a time between the years 1 and 9999.`);
  return iso;
}

export function resourceFilterTerm(resource: string): string {
  const [kind, ...path] = resource.split('/');
  if (!kind || path.length === 0 || path.includes('')) {
    throw new QueryError(`The resource "${resource}" is neither KIND/NAME nor KIND/NAMESPACE/NAME.`);
  }
  return resourceTerm(kind, ...path);
}

/** A cursor is some integers, joined by dots. */
export function readCursor(cursor: string | undefined, length: number): number[] {
  if (cursor === undefined) return [];
  const parts = cursor.split('.');
  if (parts.length !== length || !parts.every((part) => /^-?\d{1,15}$/.test(part))) {
    throw new QueryError('The cursor is not one that this list gave out.');
  }
  return parts.map(Number);
}

/** `rows` was selected with a limit of one more than the page holds. */
export function pageOf<Row>(rows: Row[], limit: number, cursorOf: (row: Row) => number[]): Page<Row> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, next: last && rows.length > limit ? cursorOf(last).join('.') : null };
}
