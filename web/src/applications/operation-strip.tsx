import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { OperationPhase, RecentOperation } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { shortRevision } from '../lib/text.js';
import { formatTime } from '../lib/time.js';
import { kindOf } from '../operation/wording.js';
import { PHASE } from '../ui/status.js';

const MARKS: Record<OperationPhase, string> = {
  Succeeded: '✓',
  Failed: '✕',
  Error: '✕',
  Running: '•',
  Terminating: '•',
};

/** The newest is on the right. The keyboard passes over them: ten stops a row would make the list endless. */
export function OperationStrip({ operations }: { operations: RecentOperation[] }): ReactNode {
  return (
    <div className="strip">
      {operations.toReversed().map((operation) => {
        const { id, phase, dryRun, revision, startedAt } = operation;
        const label = `${kindOf(operation)} ${shortRevision(revision)}: ${phase}, ${formatTime(startedAt, 'second')}`;
        const tone = dryRun ? 'quiet' : PHASE[phase].tone;
        return (
          <Link key={id} to={operationPath(id)} className={tone} tabIndex={-1} title={label} aria-label={label}>
            {dryRun && phase === 'Succeeded' ? '◇' : MARKS[phase]}
          </Link>
        );
      })}
    </div>
  );
}
