import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { sentence } from '../lib/text.js';
import { hasFailed, headlineOf, REASONS } from '../operation/wording.js';
import { ResourceName } from '../ui/names.js';
import { Notice } from '../ui/notice.js';
import { Ago } from '../ui/time.js';

const NOT_DRIVEN = {
  observed: 'synclog only observes this application. It compares, and never syncs.',
  contested: 'Another controller also writes the status of this application, so synclog does not sync it.',
  released: 'synclog does not drive this application.',
};

export function Notices({ application: { metadata, status, synclog } }: { application: Application }): ReactNode {
  const { operationState } = status;
  const failed = !synclog.operation && operationState && hasFailed(operationState) ? synclog.lastOperation : null;
  // A SyncError only repeats the failure above it.
  const conditions = status.conditions?.filter(({ type }) => !(failed && type === 'SyncError')) ?? [];
  return (
    <div className="stack notices">
      {synclog.operation && (
        <Notice tone="busy" title="An operation is under way" action={<Open id={synclog.operation}>Watch it</Open>}>
          {!operationState?.finishedAt && sentence(operationState?.message ?? '')}
        </Notice>
      )}
      {failed && <LastFailure id={failed} />}
      {conditions.map(({ type, message }) => (
        <Notice key={type} tone={type.endsWith('Error') ? 'bad' : 'warn'} title={type}>
          {message}
        </Notice>
      ))}
      {metadata.deletionTimestamp && <Notice tone="warn">This application is being deleted.</Notice>}
      {synclog.control !== 'driven' && <Notice tone="quiet">{NOT_DRIVEN[synclog.control]}</Notice>}
    </div>
  );
}

function Open({ id, children }: { id: string; children: ReactNode }): ReactNode {
  return (
    <Link className="button" to={operationPath(id)}>
      {children}
    </Link>
  );
}

function LastFailure({ id }: { id: string }): ReactNode {
  const { data } = useApi('explain', { params: { id } });
  const failure = data?.failures[0];
  const title = data ? (
    <>
      {headlineOf(data.operation)} <Ago time={data.operation.finishedAt ?? data.operation.startedAt} />
    </>
  ) : (
    'The last operation failed'
  );
  return (
    <Notice tone="bad" title={title} action={<Open id={id}>See why</Open>}>
      {failure ? (
        <>
          <ResourceName resource={failure.resource} /> {REASONS[failure.reason]}:{' '}
          {failure.field ? <code>{failure.field}</code> : failure.message}
        </>
      ) : (
        sentence(data?.operation.message ?? '')
      )}
    </Notice>
  );
}
