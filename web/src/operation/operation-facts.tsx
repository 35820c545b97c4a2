import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { OperationDetail } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { plural, shortId } from '../lib/text.js';
import { Fact } from '../ui/layout.js';
import { Actor, Revisions } from '../ui/names.js';
import { HEALTH, Status } from '../ui/status.js';
import { Elapsed, Time } from '../ui/time.js';
import { changesOf } from './wording.js';

export function OperationFacts({ operation }: { operation: OperationDetail }): ReactNode {
  const { revisions, commit, actor, declaredBy, reason, startedAt, finishedAt, attempts, health, rollbackOf } =
    operation;
  return (
    <dl className="facts">
      <Fact name={commit ? `Commit by ${commit.author.replace(/ <[^<>]*>$/, '')}` : 'Revision'}>
        <Revisions revisions={revisions} /> {commit?.subject}
      </Fact>
      <Fact name="Started by">
        <Actor actor={actor} />
        {declaredBy && <span className="muted"> for {declaredBy} (not verified)</span>}
      </Fact>
      <Fact name="Started">
        <Time time={startedAt} />
      </Fact>
      <Fact name={finishedAt ? 'Took' : 'Running for'}>
        <Elapsed from={startedAt} to={finishedAt} />
        {attempts > 1 && `, ${plural(attempts, 'attempt')}`}
      </Fact>
      {operation.origin === 'synclog' && <Fact name="Changed">{changesOf(operation) || 'Nothing'}</Fact>}
      {health && (
        <Fact name="Health after">
          <Status look={HEALTH[health]} />
        </Fact>
      )}
      {rollbackOf && (
        <Fact name="Returns to">
          <Link to={operationPath(rollbackOf)}>{shortId(rollbackOf)}</Link>
        </Fact>
      )}
      {reason && <Fact name="Reason">{reason}</Fact>}
    </dl>
  );
}
