import type { ReactNode } from 'react';
import { Signal, useSignal } from '../lib/signal.js';
import { formatAge, formatDuration, formatTime, type TimeFormat } from '../lib/time.js';

const now = new Signal(Date.now());
setInterval(() => now.set(Date.now()), 1000);

export function useNow(): number {
  return useSignal(now);
}

export function Time({ time, format = 'second' }: { time: string; format?: TimeFormat }): ReactNode {
  return (
    <time dateTime={time} title={time}>
      {formatTime(time, format)}
    </time>
  );
}

export function Ago({ time }: { time: string }): ReactNode {
  return (
    <time dateTime={time} title={formatTime(time, 'full')}>
      {formatAge(useNow() - Date.parse(time))}
    </time>
  );
}

/** It counts on while there is no end. */
export function Elapsed({ from, to }: { from: string; to: string | null }): ReactNode {
  return to ? formatDuration(Date.parse(to) - Date.parse(from)) : <Counting from={from} />;
}

function Counting({ from }: { from: string }): ReactNode {
  return formatDuration(Math.max(1, Math.round((useNow() - Date.parse(from)) / 1000)) * 1000);
}
