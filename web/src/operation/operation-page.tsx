import { useMutation } from '@tanstack/react-query';
import { lazy, Suspense, type ReactNode, useEffect } from 'react';
import { useParams } from 'react-router';
import { download } from '../api/client.js';
import { useLiveRefresh } from '../api/live.js';
import { about, queryClient, useApi } from '../api/queries.js';
import type { Explanation } from '../api/types.js';
import { ApproveDeletions } from '../application/approve-deletions.js';
import { TerminateButton } from '../application/terminate-button.js';
import { TerminationNotice } from '../application/termination.js';
import { idOf } from '../lib/paths.js';
import { shortId } from '../lib/text.js';
import { useUrlState } from '../lib/url-state.js';
import { CrashGuard } from '../shell/crash-guard.js';
import { Button } from '../ui/button.js';
import { PageHeader } from '../ui/layout.js';
import { ApplicationLink } from '../ui/names.js';
import { Notice, Problem } from '../ui/notice.js';
import { Loaded, Loading } from '../ui/states.js';
import { PHASE, Status, Tag } from '../ui/status.js';
import { Failures } from './failure.js';
import { ManifestChanges } from './manifest-changes.js';
import { OperationFacts } from './operation-facts.js';
import { ReplayDialog } from './replay-dialog.js';
import { headlineOf } from './wording.js';

// It brings the fold of an operation with it, which no other page needs.
const Timeline = lazy(async () => ({ default: (await import('./timeline.js')).Timeline }));

export function OperationPage(): ReactNode {
  const { id = '' } = useParams();
  const explanation = useApi('explain', { params: { id } });
  return (
    <>
      {!explanation.data && explanation.error && <PageHeader title={`Operation ${shortId(id)}`} trail={[]} />}
      <Loaded query={explanation} what="the operation">
        {(data) => <Operation explanation={data} />}
      </Loaded>
    </>
  );
}

function Operation({ explanation }: { explanation: Explanation }): ReactNode {
  const { operation } = explanation;
  const { id, application, finishedAt, origin, message, selective, overrides } = operation;
  const [{ view }, change] = useUrlState(['view']);
  const bundle = useMutation({
    mutationFn: () => download('exportBundle', { query: { operation: id } }, `synclog-${shortId(id)}.jsonl`),
  });
  useLiveRefresh({ application }, finishedAt ? [] : ['explain', 'record', 'getApplication', 'listDeletions']);
  // The refreshing stops with the news of the end, which may come before the last events have been read.
  useEffect(() => void (finishedAt && queryClient.invalidateQueries({ queryKey: ['record', id] })), [finishedAt]);

  const { data: current } = useApi('getApplication', about(idOf(application)), { enabled: !finishedAt });
  // The API stops or approves whichever operation is running, and this one may only be queued behind it.
  const running = !finishedAt && current?.synclog.operation === id && current;
  const progress = !finishedAt && message && <Notice tone="busy">{message}</Notice>;
  const isOurs = origin === 'synclog';
  const headline = headlineOf(operation);
  return (
    <>
      <PageHeader
        title={`${idOf(application).name}: ${headline}`}
        heading={<Status look={{ ...PHASE[operation.phase], label: headline }} />}
        trail={[<ApplicationLink id={idOf(application)} />, <code title={id}>{shortId(id)}</code>]}
        beside={
          <>
            {selective && <Tag>chosen resources only</Tag>}
            {overrides.length > 0 && <Tag tone="warn">overrides the {overrides.join(' and ')}</Tag>}
          </>
        }
        actions={
          <>
            {running && <TerminateButton application={running} />}
            {isOurs && (
              <Button icon="play" onClick={() => change({ view: 'replay' })}>
                Replay
              </Button>
            )}
            <Button icon="download" busy={bundle.isPending} onClick={() => bundle.mutate()}>
              Download bundle
            </Button>
          </>
        }
      />
      <Problem error={bundle.error} />
      <TerminationNotice termination={explanation.termination} />
      <Failures explanation={explanation} />
      {running ? <ApproveDeletions application={running}>{progress}</ApproveDeletions> : progress}
      <OperationFacts operation={operation} />
      {isOurs ? (
        <CrashGuard title="Its steps could not be shown">
          <Suspense fallback={<Loading what="the timeline" />}>
            <Timeline operation={operation} />
          </Suspense>
        </CrashGuard>
      ) : (
        <Notice tone="quiet">
          This sync is known only from a status, so the log has its outcome and not its steps.
        </Notice>
      )}
      {isOurs && operation.trigger !== 'deletion' && <ManifestChanges explanation={explanation} />}
      {view === 'replay' && <ReplayDialog id={id} onClose={() => change({ view: '' })} />}
    </>
  );
}
