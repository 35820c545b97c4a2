import { type ReactNode, useState } from 'react';
import { qualifiedName } from '../../../src/domain/streams.js';
import { call } from '../api/client.js';
import { about, useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { sentence } from '../lib/text.js';
import { hasFailed } from '../operation/wording.js';
import { Choice } from '../ui/fields.js';
import { Revisions } from '../ui/names.js';
import { Time } from '../ui/time.js';
import { RequestDialog } from './request-dialog.js';
import { hasSameSources, revisionsOf } from './spec.js';

const AUTOMATED = 'Automated sync is on and would undo a rollback. Turn it off first, or revert the commit in Git.';
const OTHER_SOURCES = 'The sources have changed since that sync, so this page cannot show what pruning would delete.';

export function RollbackDialog({ application, onClose }: { application: Application; onClose: () => void }): ReactNode {
  const { metadata, status, synclog } = application;
  const syncs = status.history?.toReversed() ?? [];
  // After a failure, the latest success is the way back. Otherwise it is what runs now.
  const isAfterFailure = status.operationState !== undefined && hasFailed(status.operationState);
  const [id, setId] = useState((syncs[isAfterFailure ? 0 : 1] ?? syncs[0])?.id);
  const target = syncs.find((sync) => sync.id === id);
  const isComparable = target !== undefined && hasSameSources(application, target);

  const { params, query } = about(metadata);
  const revision = revisionsOf(target);
  const diff = useApi('diff', { params, query: { ...query, revision } }, { enabled: isComparable, gcTime: 0 });
  const successes = useApi('listOperations', { query: { application: qualifiedName(metadata), phase: 'Succeeded' } });
  const subjectOf = (entry: number): string | undefined => {
    const operation = synclog.history.find((item) => item.id === entry)?.operation;
    return successes.data?.items.find((item) => item.id === operation)?.commit?.subject;
  };
  return (
    <RequestDialog
      verb="Roll back"
      name={metadata.name}
      preview={diff.data && { ...diff.data, revisions: revision }}
      noPreview={isComparable ? (diff.error ? sentence(diff.error.message) : undefined) : OTHER_SOURCES}
      onlyDryRun={synclog.automated ? AUTOMATED : undefined}
      isIncomplete={!target}
      send={(options) => call('rollback', { params, query, body: { ...options, id } })}
      onClose={onClose}
    >
      <div className="picker" role="radiogroup" aria-label="The sync to return to">
        {syncs.map((sync, index) => (
          <Choice
            key={sync.id}
            type="radio"
            name="target"
            checked={sync.id === id}
            onChange={() => setId(sync.id)}
            hint={
              <>
                <Time time={sync.deployedAt} />
                {index === 0 && ' · the latest'}
              </>
            }
          >
            <span>
              <Revisions revisions={revisionsOf(sync)} /> {subjectOf(sync.id)}
            </span>
          </Choice>
        ))}
      </div>
    </RequestDialog>
  );
}
