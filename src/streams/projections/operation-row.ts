import type { Digest } from '../../domain/documents.js';
import type { ManifestIndex } from '../../domain/manifests.js';
import type { Plan } from '../../domain/operation/plan.js';
import type { SourceHolder } from '../../domain/records.js';
import type { ResourceRef } from '../../domain/resource.js';
import type { HistoryEntry } from '../../contract/records.js';

/** A row of `operations`, less the columns that are worked out from the others when it is written. */
export interface OperationRow extends Omit<HistoryEntry, 'application' | 'revision' | 'changed'> {
  /** Of its first event. It orders operations that started in the same millisecond. */
  position: number;
  stream: string;
  firstVersion: number;
  clusterName: string | null;
  sources: Digest<SourceHolder> | null;
  manifests: Digest<ManifestIndex> | null;
  /** Where `images` was copied from. */
  plan: Digest<Plan> | null;
  failedOn: ResourceRef[];
  /** The tasks of the running attempt whose last dry-run found a difference. Only an older synclog reads it, during an upgrade. */
  differing: number[];
  leadMs: number | null;
  recoveryMs: number | null;
}

export const ENTRY_FIELDS = [
  'id',
  'phase',
  'attempts',
  'actor',
  'startedAt',
  'finishedAt',
  'message',
  'revisions',
  'commit',
  'project',
  'cluster',
  'origin',
  'trigger',
  'reason',
  'declaredBy',
  'overrides',
  'rollbackOf',
  'dryRun',
  'selective',
  'images',
  'health',
] satisfies (keyof OperationRow)[];

export function columnOf(field: string): string {
  return field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

export function isoTime(expression: string): string {
  return `to_char(${expression} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
}

/** A select list that gives these members. */
export function selectFields(fields: (keyof OperationRow)[]): string {
  const value = (field: string): string => (field.endsWith('At') ? isoTime(columnOf(field)) : columnOf(field));
  return fields.map((field) => `${value(field)} AS "${field}"`).join(', ');
}
