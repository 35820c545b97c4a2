import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { call } from '../api/client.js';
import { about } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { keyOf } from '../lib/text.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Problem } from '../ui/notice.js';
import { Deletions } from './deletions.js';
import { maySync } from './spec.js';

export function TerminateButton({ application }: { application: Application }): ReactNode {
  const { operation } = application.synclog;
  // The question is about one operation, and must not stay open for the next.
  const [askedAbout, setAskedAbout] = useState<string | null>(null);
  if (!operation || !maySync(application)) return null;
  return (
    <>
      <Button icon="stop" onClick={() => setAskedAbout(operation)}>
        Terminate
      </Button>
      {askedAbout === operation && <Question application={application} onClose={() => setAskedAbout(null)} />}
    </>
  );
}

function Question({ application, onClose }: { application: Application; onClose: () => void }): ReactNode {
  const { metadata, status } = application;
  const terminate = useMutation({ mutationFn: () => call('terminate', about(metadata)), onSuccess: onClose });
  const results = status.operationState?.syncResult?.resources ?? [];
  const hooks = results.filter(({ hookType, hookPhase }) => hookType && hookPhase === 'Running');
  const footer = (
    <>
      <Button onClick={onClose}>Let it run</Button>
      <Button kind="danger" busy={terminate.isPending} onClick={() => terminate.mutate()}>
        Terminate
      </Button>
    </>
  );
  return (
    <Dialog title={`Terminate the sync of ${metadata.name}?`} onClose={onClose} footer={footer}>
      <p>What it has applied stays as it is. Hooks that are still running are deleted.</p>
      {hooks.length > 0 && <Deletions resources={[...new Map(hooks.map((hook) => [keyOf(hook), hook])).values()]} />}
      <Problem error={terminate.error} />
    </Dialog>
  );
}
