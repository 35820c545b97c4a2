import { type ReactNode, useEffect } from 'react';
import { yamlDiff } from '../../../src/lib/yaml-diff.js';
import { about, useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { keyOf } from '../lib/text.js';
import { useUrlState } from '../lib/url-state.js';
import { Button } from '../ui/button.js';
import { ResourceDisclosure, UnifiedDiff } from '../ui/diff.js';
import { Few } from '../ui/few.js';
import { Revisions } from '../ui/names.js';
import { Notice } from '../ui/notice.js';
import { Empty, Loaded } from '../ui/states.js';
import { ChangeTag, type ComparedResource, differs } from './change-tag.js';

const OPEN_AT_FIRST = 10;

export function LiveDiff({ application: { metadata, status, synclog } }: { application: Application }): ReactNode {
  const [{ resource: only }, change] = useUrlState(['resource']);
  const diff = useApi('diff', about(metadata));
  // Each diff costs a dry-run of every resource, so it follows comparisons and not every event.
  const compared = JSON.stringify([status.reconciledAt, status.sync?.status, synclog.manifests, synclog.lastOperation]);
  useEffect(() => void diff.refetch({ cancelRefetch: false }), [compared]);
  return (
    <Loaded query={diff} what="the diff">
      {({ revisions, resources }) => {
        const shown = resources.filter((item) => differs(item) && (!only || keyOf(item.resource) === only));
        return (
          <>
            <div className="toolbar">
              <p className="muted grow">
                From the live objects (−) to what a sync to <Revisions revisions={revisions} /> would leave (+).
              </p>
              {only && <Button onClick={() => change({ resource: '' })}>Show all resources</Button>}
              <Button busy={diff.isFetching} onClick={() => void diff.refetch()}>
                Compare again
              </Button>
            </div>
            {shown.length === 0 && <Empty title="No differences">A sync would change nothing here.</Empty>}
            <Few items={shown} first={50}>
              {(items) =>
                items.map((item, index) => (
                  <ResourceDisclosure
                    key={keyOf(item.resource)}
                    resource={item.resource}
                    tags={<ChangeTag item={item} />}
                    startsOpen={index < OPEN_AT_FIRST}
                  >
                    <Difference item={item} />
                  </ResourceDisclosure>
                ))
              }
            </Few>
          </>
        );
      }}
    </Loaded>
  );
}

function Difference({ item: { live, predicted, failure } }: { item: ComparedResource }): ReactNode {
  const diff = live || predicted ? yamlDiff(live, predicted) : '';
  return (
    <>
      {failure && <Notice tone="bad">{failure.message}</Notice>}
      {diff ? <UnifiedDiff diff={diff} /> : !failure && <p className="inset muted">No field that is shown differs.</p>}
    </>
  );
}
