import { type ReactNode, useMemo } from 'react';
import { qualifiedName } from '../../../src/domain/streams.js';
import type { ApplicationSummary } from '../api/types.js';
import { formatCount } from '../lib/text.js';
import { cleared, useUrlState } from '../lib/url-state.js';
import { Button } from '../ui/button.js';
import { PageHeader } from '../ui/layout.js';
import { Problem } from '../ui/notice.js';
import { Empty, Loading } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { ApplicationRow, COLUMNS } from './application-row.js';
import { Concerns } from './concerns.js';
import { FilterBar } from './filter-bar.js';
import { FILTER_KEYS, select, sorted } from './selection.js';
import { useSummaries } from './use-summaries.js';

export function ApplicationsPage(): ReactNode {
  const { summaries, error } = useSummaries();
  if (summaries?.length) return <Applications summaries={summaries} />;
  return (
    <>
      <PageHeader title="Applications" />
      {error && <Problem error={error} />}
      {!error && !summaries && <Loading what="applications" />}
      {summaries && (
        <div className="panel">
          <Empty title="No applications">
            <p>There are none yet, or none that you may see. A new Application shows here at once.</p>
          </Empty>
        </div>
      )}
    </>
  );
}

function Applications({ summaries }: { summaries: ApplicationSummary[] }): ReactNode {
  const [values, change] = useUrlState([...FILTER_KEYS, 'order']);
  const ordered = useMemo(() => sorted(summaries, values.order), [summaries, values.order]);
  const shown = select(ordered, values);
  const count = (
    <span className="muted" role="status">
      {shown.length < summaries.length && `${formatCount(shown.length)} of `}
      {formatCount(summaries.length)}
    </span>
  );
  return (
    <>
      <PageHeader title="Applications" beside={count} />
      <Concerns summaries={summaries} chosen={values.show} onChoose={(show) => change({ show })} />
      <div className="panel">
        <FilterBar summaries={summaries} values={values} change={change} />
        {shown.length > 0 ? (
          <Table label="Applications" className="applications" columns={COLUMNS} items={shown} keyOf={qualifiedName}>
            {(summary, row) => <ApplicationRow summary={summary} {...row} />}
          </Table>
        ) : (
          <Empty title="No application matches">
            <Button onClick={() => change(cleared(FILTER_KEYS))}>Clear the filters</Button>
          </Empty>
        )}
      </div>
    </>
  );
}
