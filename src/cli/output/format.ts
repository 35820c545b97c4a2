import { stringify } from 'lossless-json';
import type { HistoryEntry } from '../../contract/records.js';
import { print } from './terminal.js';

export type Format = 'table' | 'json' | 'yaml' | 'csv' | 'name' | 'markdown';

export function toJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? 'null';
}

/** Prints the value for a program if the format is JSON or YAML, and otherwise as `forPeople` does. */
export async function present<T>(format: Format, value: T, forPeople: (value: T) => void): Promise<void> {
  if (format === 'json') print(toJson(value, 2));
  else if (format === 'yaml') print((await import('../../lib/yaml-diff.js')).toYaml(value).slice(0, -1));
  else forPeople(value);
}

/** In local time, as times that people type are read. */
export function dateTime(time: string | null | undefined): string {
  if (!time) return '';
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export function clock(time: string): string {
  return dateTime(time).slice(11);
}

/** In its two largest units: `850ms`, `4.2s`, `3m20s`, `2d4h`. */
export function span(ms: number): string {
  if (ms < 1000) return `${Math.max(Math.round(ms), 0)}ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const [days, hours, minutes] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days}d${hours}h`;
  return hours ? `${hours}h${minutes}m` : `${minutes}m${seconds % 60}s`;
}

export function took({ startedAt, finishedAt }: { startedAt: string; finishedAt?: string | null }): string {
  return finishedAt ? span(Date.parse(finishedAt) - Date.parse(startedAt)) : '';
}

export function shortId(id: string | null | undefined): string {
  return id?.slice(0, 8) ?? '';
}

/** Commits and digests are cut short; tags and chart versions are not. */
export function shortRevisions(revisions: (string | undefined)[]): string {
  return revisions.map((revision) => revision?.replace(/^((?:sha256:)?[\da-f]{7})[\da-f]{33,}$/, '$1') ?? '').join(',');
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** The trigger, and all that sets an operation apart from an ordinary sync. */
export function kindOf({ trigger, origin, dryRun, selective, overrides }: HistoryEntry): string {
  const marks = [
    origin !== 'synclog' && origin,
    dryRun && 'dry-run',
    selective && trigger !== 'self-heal' && 'partial',
    ...(trigger === 'rollback' ? [] : overrides.map((override) => `other ${override}`)),
  ].filter(Boolean);
  return marks.length > 0 ? `${trigger} (${marks.join(', ')})` : trigger;
}
