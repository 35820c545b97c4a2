import type { Event, EventType } from './events/index.js';

export const ROTATION_TYPES = [
  'KeyRotationStarted',
  'KeysRotated',
  'KeyRotationFinished',
  'KeyRotationFailed',
] as const satisfies EventType[];

export type RotationEvent = Event<(typeof ROTATION_TYPES)[number]>;

export interface RotationStep {
  step: 'announce' | 'store' | 'adopt' | 'reseal';
  generation: number;
}

/**
 * What a rotation does next, from the last event of any rotation and two generations: the one in use, and the newest
 * that is stored. Stored keys are always used, since a process may have sealed something under them.
 */
export function nextRotationStep(
  last: RotationEvent | undefined,
  { inUse, stored }: { inUse: number; stored: number },
): RotationStep {
  if (last?.type === 'KeyRotationStarted') return { step: 'store', generation: last.data.generation };
  if (last?.type === 'KeysRotated')
    return stored > inUse ? { step: 'adopt', generation: inUse + 1 } : { step: 'reseal', generation: inUse };
  return { step: 'announce', generation: inUse + 1 };
}

/** Whether the keys have been rotated further than this log knows, as after a restore. */
export function hasMissedRotation(last: RotationEvent | undefined, keys: { inUse: number; stored: number }): boolean {
  return keys.stored > (last?.type === 'KeyRotationStarted' ? last.data.generation : keys.inUse);
}
