import type { ReactNode } from 'react';
import type { Tone } from '../ui/status.js';

function toneOf(type: string): Tone | undefined {
  if (/Failed$|Refused$|Unreachable$|Lost$/.test(type)) return 'bad';
  if (['DriftDetected', 'ConditionSet', 'RetryScheduled', 'BlobRedacted'].includes(type)) return 'warn';
  return type === 'OperationSucceeded' ? 'good' : undefined;
}

export function EventType({ type }: { type: string }): ReactNode {
  return <span className={`event-type ${toneOf(type) ?? 'neutral'}`}>{type}</span>;
}
