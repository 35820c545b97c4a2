import { memo, type ReactNode } from 'react';
import { Link } from 'react-router';
import type { ApplicationSummary } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { plural } from '../lib/text.js';
import { ApplicationLink, Revisions } from '../ui/names.js';
import { HEALTH, PHASE, Status, SYNC, Tag } from '../ui/status.js';
import type { RowProps } from '../ui/table.js';
import { Ago } from '../ui/time.js';
import { OperationStrip } from './operation-strip.js';
import { errorsOf, lastSync } from './selection.js';

export const COLUMNS = {
  name: 'Application',
  health: 'Health',
  sync: 'Sync',
  revision: 'Revision',
  last: 'Last sync',
  recent: 'Recent operations',
};

export const ApplicationRow = memo(({ summary, ...row }: { summary: ApplicationSummary } & RowProps): ReactNode => {
  const { project, destination, sources, automated } = summary;
  const last = lastSync(summary);
  return (
    <tr {...row}>
      <td className="name">
        <div className="line">
          <ApplicationLink id={summary} />
          <Remarks summary={summary} />
        </div>
        <div
          className="detail"
          title={`Project ${project}, namespace ${destination.namespace} of ${destination.cluster}`}
        >
          {[...new Set([project, destination.namespace]), automated ? 'automated' : 'manual']
            .filter(Boolean)
            .join(' · ')}
        </div>
      </td>
      <td className="health">
        <Status look={HEALTH[summary.health]} />
      </td>
      <td className="sync">
        <Status look={SYNC[summary.sync]} />
      </td>
      <td className="revision">
        <Revisions revisions={summary.revisions} />
        <div className="detail">{sources.map(({ targetRevision }) => targetRevision || 'HEAD').join(', ')}</div>
      </td>
      <td className="last">
        {last ? (
          <Link className="outcome-link" to={operationPath(last.id)}>
            <Status look={PHASE[last.phase]} />{' '}
            <span className="detail">
              <Ago time={last.finishedAt ?? last.startedAt} />
            </span>
          </Link>
        ) : (
          <span className="muted">{summary.recentOperations.length > 0 ? 'Only dry runs' : 'Never synced'}</span>
        )}
      </td>
      <td className="recent">
        <OperationStrip operations={summary.recentOperations} />
      </td>
    </tr>
  );
});

function Remarks({ summary }: { summary: ApplicationSummary }): ReactNode {
  const errors = errorsOf(summary);
  const warnings = summary.conditions.length - errors.length;
  // The last sync's own column tells of a SyncError.
  const [error] = errors.filter((type) => type !== 'SyncError');
  return (
    <>
      {summary.deleting && <Tag tone="warn">Deleting</Tag>}
      {summary.control !== 'driven' && <Tag>{summary.control}</Tag>}
      {error && <Tag tone="bad">{error}</Tag>}
      {warnings > 0 && <Tag tone="warn">{plural(warnings, 'warning')}</Tag>}
    </>
  );
}
