import { type ReactNode, useEffect, useRef } from 'react';
import { formatDuration } from '../lib/time.js';
import { Icon } from '../ui/icon.js';
import { PHASE } from '../ui/status.js';
import { Elapsed } from '../ui/time.js';
import type { Attempt } from './attempts.js';

interface Props {
  attempts: Attempt[];
  shown: Attempt;
  onPick: (attempt: Attempt) => void;
}

export function AttemptPicker({ attempts, shown, onPick }: Props): ReactNode {
  const list = useRef<HTMLOListElement>(null);
  useEffect(() => {
    const chosen = list.current?.querySelector<HTMLElement>('[aria-pressed=true]');
    list.current?.scrollTo({ left: (chosen?.offsetLeft ?? 0) - list.current.clientWidth / 2 });
  }, [shown.number]);
  return (
    <ol className="attempts" ref={list} aria-label="Attempts">
      {attempts.map((attempt, index) => {
        const { number, start, ended, outcome } = attempt;
        const before = attempts[index - 1]?.ended;
        return (
          <li key={number}>
            {before && (
              <span className="backoff">
                <span className="unseen">After a wait of </span>
                {formatDuration(Date.parse(start.time) - Date.parse(before.time))}
              </span>
            )}
            <button
              type="button"
              className={`button ${PHASE[outcome].tone}`}
              aria-pressed={attempt === shown}
              onClick={() => onPick(attempt)}
            >
              <Icon name={PHASE[outcome].icon} />
              Attempt {number}
              <span className="unseen"> {outcome}</span>{' '}
              <span className="muted">
                <Elapsed from={start.time} to={ended?.time ?? null} />
              </span>
            </button>
          </li>
        );
      })}
    </ol>
  );
}
