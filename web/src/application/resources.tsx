import { type ReactNode, useMemo } from 'react';
import { Link } from 'react-router';
import { about, useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { searchOf } from '../lib/paths.js';
import { classes, keyOf } from '../lib/text.js';
import { useUrlState } from '../lib/url-state.js';
import { SearchField } from '../ui/fields.js';
import { Icon } from '../ui/icon.js';
import { None, ResourceName } from '../ui/names.js';
import { Notice } from '../ui/notice.js';
import { Empty } from '../ui/states.js';
import { HEALTH, Status, SYNC, Tag } from '../ui/status.js';
import { type RowProps, Table } from '../ui/table.js';
import { type ResourceRow, resourceRows } from './resource-rows.js';
import { textOf } from './spec.js';

const COLUMNS = { resource: 'Resource', health: 'Health', sync: 'Sync', message: 'Message' };
const SEARCH_FROM_ROWS = 20;
/** The log has no event for a pod that changes while its owner does not. */
const TREE_REFRESH_MS = 10_000;

export function Resources({ application: { metadata, spec, status } }: { application: Application }): ReactNode {
  const [{ q }, change] = useUrlState(['q']);
  const tree = useApi('resourceTree', about(metadata), { refetchInterval: TREE_REFRESH_MS });
  const rows = useMemo(
    () => resourceRows(status.resources ?? [], tree.data?.nodes ?? []),
    [status.resources, tree.data],
  );
  if (rows.length === 0) return <Empty title="No resources">Nothing has been rendered for this application.</Empty>;

  const shown = rows.filter(({ key }) => key.toLowerCase().includes(q.trim().toLowerCase()));
  const gaps = tree.error ? [tree.error.message] : (tree.data?.gaps ?? []);
  return (
    <>
      {(rows.length >= SEARCH_FROM_ROWS || q) && (
        <div className="toolbar">
          <SearchField
            label="Search the resources"
            placeholder="Kind or name"
            value={q}
            onChange={(text) => change({ q: text })}
          />
        </div>
      )}
      {gaps.length > 0 && (
        <Notice tone="warn" title="Some owned objects are not shown">
          {gaps.join('; ')}
        </Notice>
      )}
      {shown.length === 0 ? (
        <Empty title="No resource matches" />
      ) : (
        <Table label="Resources" className="resources" columns={COLUMNS} items={shown} keyOf={({ key }) => key}>
          {(item, row) => <Row item={item} within={textOf(spec.destination?.namespace)} row={row} />}
        </Table>
      )}
    </>
  );
}

function Row({
  item: { depth, resource },
  within,
  row,
}: {
  item: ResourceRow;
  within: string;
  row: RowProps;
}): ReactNode {
  const { health, status, hook, requiresPruning, syncWave } = resource;
  return (
    <tr className={classes(depth > 0 && 'owned')} data-depth={Math.min(depth, 3)} {...row}>
      <td className="resource">
        <div className="line">
          {depth > 0 && (
            <>
              <Icon name="owned" />
              <span className="unseen">Owned: </span>
            </>
          )}
          <ResourceName resource={resource} within={within} />
          {hook && <Tag>hook</Tag>}
          {Boolean(syncWave) && <Tag>wave {syncWave}</Tag>}
          {requiresPruning && <Tag tone="warn">to prune</Tag>}
        </div>
      </td>
      <td className="health">{health ? <Status look={HEALTH[health.status]} /> : <None />}</td>
      <td className="sync">
        {status === 'OutOfSync' ? (
          <Link className="name-link" to={{ search: searchOf({ tab: 'diff', resource: keyOf(resource) }) }}>
            <Status look={SYNC[status]} />
          </Link>
        ) : (
          status && <Status look={SYNC[status]} />
        )}
      </td>
      <td className="message muted">{health?.message}</td>
    </tr>
  );
}
