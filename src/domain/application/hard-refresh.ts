import type { Settings } from '../policy/settings.js';
import type { ApplicationState } from './state.js';

const FNV_PRIME = 16_777_619;

/**
 * The start and the end of the present interval of `timeout.hard.reconciliation`. Each application's intervals are
 * shifted by an amount of its own, so that a fleet is not rendered all at once.
 */
export function hardRefreshInterval(
  { id }: Pick<ApplicationState, 'id'>,
  { hardRefreshIntervalMs }: Pick<Settings, 'hardRefreshIntervalMs'>,
  now: string,
): { start: string; end: string } | null {
  if (!hardRefreshIntervalMs) return null;
  const lengthMs = Math.max(1000, Math.round(hardRefreshIntervalMs));
  const shiftMs = [...`${id.namespace}/${id.name}`].reduce(
    (hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), FNV_PRIME) >>> 0,
    0,
  );
  const startMs = Date.parse(now) - ((Date.parse(now) + shiftMs) % lengthMs);
  return { start: new Date(startMs).toISOString(), end: new Date(startMs + lengthMs).toISOString() };
}
