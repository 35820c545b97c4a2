import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { Explanation, ManifestDiff } from '../api/types.js';
import { operationPath } from '../lib/paths.js';
import { keyOf, shortRevision } from '../lib/text.js';
import { ResourceDisclosure, UnifiedDiff } from '../ui/diff.js';
import { Few } from '../ui/few.js';
import { Panel } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { Tag } from '../ui/status.js';
import { Ago } from '../ui/time.js';

const OPEN_AT_FIRST = 5;

const OMISSIONS = {
  redacted: 'One of the two manifests has been redacted.',
  'too-large': 'This diff is too large to show. The bundle has the manifest.',
};

export function ManifestChanges({
  explanation: { diffs, lastGood, failures },
}: {
  explanation: Explanation;
}): ReactNode {
  const failed = new Set(failures.map(({ resource }) => keyOf(resource)));
  const hasFailed = ({ resource }: ManifestDiff): boolean => failed.has(keyOf(resource));
  const baseline = lastGood ? (
    <Link to={operationPath(lastGood.id)}>
      Last good: {shortRevision(lastGood.revision)}, <Ago time={lastGood.startedAt} />
    </Link>
  ) : (
    <span className="muted">No sync had succeeded before</span>
  );
  return (
    <Panel title={lastGood ? 'Changes since the last good sync' : 'Manifests'} aside={baseline}>
      {!diffs && <Empty title="The manifests to compare are not on record" />}
      {diffs?.length === 0 && <Empty title="The manifests are the same" />}
      <Few items={diffs?.toSorted((a, b) => Number(hasFailed(b)) - Number(hasFailed(a))) ?? []} first={50}>
        {(shown) =>
          shown.map((item, index) => (
            <ResourceDisclosure
              key={`${keyOf(item.resource)} ${index}`}
              resource={item.resource}
              startsOpen={index < OPEN_AT_FIRST && (item.change === 'changed' || hasFailed(item))}
              tags={
                <>
                  <Tag>{item.change}</Tag>
                  {hasFailed(item) && <Tag tone="bad">failed</Tag>}
                </>
              }
            >
              {item.diff === null ? (
                <p className="inset muted">{OMISSIONS[item.omitted ?? 'too-large']}</p>
              ) : (
                <UnifiedDiff diff={item.diff} />
              )}
            </ResourceDisclosure>
          ))
        }
      </Few>
    </Panel>
  );
}
