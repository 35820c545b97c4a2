import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { useNavigate } from 'react-router';
import { SyncBody } from '../../../src/contract/applications.js';
import type { Application, Diff } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { plural } from '../lib/text.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Choice } from '../ui/fields.js';
import { Notice, Problem } from '../ui/notice.js';
import { Deletions } from './deletions.js';

export interface RequestOptions {
  prune: boolean;
  dryRun: boolean;
  reason?: string;
  /** Left out without a preview. */
  agreed?: SyncBody['agreed'];
}

interface Props {
  verb: string;
  name: string;
  /** How the resources that it covers compare. Without that nothing is pruned, since nobody could be shown what. */
  preview?: Diff;
  /** Why there is no preview, once it is clear that none will come. */
  noPreview?: string;
  /** Why only a dry run is possible. */
  onlyDryRun?: string;
  isIncomplete?: boolean;
  send: (options: RequestOptions) => Promise<Application>;
  onClose: () => void;
  children: ReactNode;
}

/** What a sync and a rollback have in common: the options, and the question before anything is deleted. */
export function RequestDialog(props: Props): ReactNode {
  const { verb, name, preview, noPreview, onlyDryRun, isIncomplete, send, onClose, children } = props;
  const navigate = useNavigate();
  const [wanted, setWanted] = useState({ prune: false, dryRun: false, reason: '' });
  const [agreedTo, setAgreedTo] = useState('');
  const dryRun = wanted.dryRun || onlyDryRun !== undefined;
  const prune = wanted.prune && noPreview === undefined;
  const leftovers =
    preview?.resources
      .filter(({ requiresPruning, spared }) => requiresPruning && !spared)
      .map(({ resource }) => resource) ?? [];
  // The server refuses whatever goes beyond what this dialog has shown.
  const agreed = preview && { revisions: preview.revisions, deletions: prune ? leftovers : [] };
  const request = useMutation({
    mutationFn: () => send({ prune, dryRun, reason: wanted.reason.trim() || undefined, agreed }),
    onSuccess: ({ synclog }) => navigate(operationPath(synclog.requestedOperation ?? '')),
  });

  const deletes = prune && !dryRun && leftovers.length > 0;
  // Agreement is to one list. It lapses when the list changes.
  const list = JSON.stringify(leftovers);
  const isBlocked = isIncomplete || (prune && !preview) || (deletes && agreedTo !== list);
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button
        kind={deletes ? 'danger' : 'primary'}
        busy={request.isPending}
        disabled={isBlocked}
        onClick={() => request.mutate()}
      >
        {dryRun ? 'Start the dry run' : deletes ? `${verb} and delete ${leftovers.length}` : verb}
      </Button>
    </>
  );
  return (
    <Dialog title={`${verb} ${name}`} onClose={onClose} footer={footer}>
      {onlyDryRun && <Notice tone="warn">{onlyDryRun}</Notice>}
      {children}
      <div className="options">
        <Choice
          checked={prune}
          disabled={noPreview !== undefined}
          onChange={(checked) => setWanted({ ...wanted, prune: checked })}
          hint={noPreview ?? pruneHint(preview && leftovers.length)}
        >
          Prune
        </Choice>
        <Choice
          checked={dryRun}
          disabled={onlyDryRun !== undefined}
          onChange={(checked) => setWanted({ ...wanted, dryRun: checked })}
          hint="Check only, and change nothing."
        >
          Dry run
        </Choice>
      </div>
      {deletes && (
        <>
          <Deletions resources={leftovers} />
          <Choice checked={agreedTo === list} onChange={(checked) => setAgreedTo(checked ? list : '')}>
            Yes, delete {leftovers.length === 1 ? 'it' : 'them'}
          </Choice>
        </>
      )}
      <label className="field">
        <span>Reason, for the record (optional)</span>
        <input
          maxLength={1000}
          value={wanted.reason}
          onChange={(event) => setWanted({ ...wanted, reason: event.target.value })}
        />
      </label>
      <Problem error={request.error} />
    </Dialog>
  );
}

function pruneHint(count: number | undefined): string {
  if (count === undefined) return 'Finding what it would delete…';
  return count === 0 ? 'There is nothing to delete.' : `${plural(count, 'resource')} left the source.`;
}
