import { pause } from '../../lib/pause.js';

const PASSING = [
  'UNKNOWN_TOPIC_OR_PARTITION',
  'LEADER_NOT_AVAILABLE',
  'NOT_LEADER_FOR_PARTITION',
  'OFFSET_NOT_AVAILABLE',
];

/** A new topic takes a moment to show, and a partition that is new or has moved takes one to get its leader. */
export async function retryBriefly<T>(ask: () => Promise<T>, tries = 40): Promise<T> {
  try {
    return await ask();
  } catch (error) {
    if (tries === 1 || !PASSING.includes((error as { type?: string }).type ?? '')) throw error;
    await pause(100);
    return retryBriefly(ask, tries - 1);
  }
}
