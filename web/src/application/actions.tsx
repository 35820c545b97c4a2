import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { call } from '../api/client.js';
import { about } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { Button } from '../ui/button.js';
import { Dialog } from '../ui/dialog.js';
import { Problem } from '../ui/notice.js';
import { RollbackDialog } from './rollback-dialog.js';
import { maySync } from './spec.js';
import { SyncDialog } from './sync-dialog.js';
import { TerminateButton } from './terminate-button.js';

export function Actions({ application }: { application: Application }): ReactNode {
  const [open, setOpen] = useState<'sync' | 'rollback' | null>(null);
  const { params, query } = about(application.metadata);
  const refresh = useMutation({
    mutationFn: () => call('getApplication', { params, query: { ...query, refresh: 'normal' } }),
  });
  const close = (): void => setOpen(null);
  const canStart = maySync(application) && application.synclog.operation === null;
  return (
    <>
      <Button busy={refresh.isPending} title="Look for a new revision" onClick={() => refresh.mutate()}>
        Refresh
      </Button>
      {canStart && Boolean(application.status.history?.length) && (
        <Button icon="undo" onClick={() => setOpen('rollback')}>
          Roll back
        </Button>
      )}
      {canStart && (
        <Button kind="primary" icon="sync" onClick={() => setOpen('sync')}>
          Sync
        </Button>
      )}
      <TerminateButton application={application} />
      {open === 'sync' && <SyncDialog application={application} onClose={close} />}
      {open === 'rollback' && <RollbackDialog application={application} onClose={close} />}
      {refresh.error && (
        <Dialog title="The refresh failed" onClose={refresh.reset}>
          <Problem error={refresh.error} />
        </Dialog>
      )}
    </>
  );
}
