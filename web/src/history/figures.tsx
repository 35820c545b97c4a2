import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { DeliveryFigures, Stats } from '../api/types.js';
import { idOf } from '../lib/paths.js';
import { formatCount, plural } from '../lib/text.js';
import { formatDuration } from '../lib/time.js';
import { ApplicationLink } from '../ui/names.js';
import { Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';

const NOT_KNOWN = '–';
const duration = (seconds: number | null): string => (seconds === null ? NOT_KNOWN : formatDuration(seconds * 1000));

interface Figure {
  name: string;
  value: (figures: DeliveryFigures) => string;
  note: (figures: DeliveryFigures) => string;
}

const FIGURES: Figure[] = [
  {
    name: 'Deployments',
    value: ({ deployments }) => formatCount(deployments),
    note: ({ deploymentsPerDay, degraded }) =>
      `${formatCount(Number(deploymentsPerDay.toFixed(1)))} a day${degraded > 0 ? `, ${degraded} turned Degraded` : ''}`,
  },
  {
    name: 'Failure rate',
    value: ({ failureRate }) => (failureRate === null ? NOT_KNOWN : `${Number((failureRate * 100).toFixed(1))}%`),
    note: ({ failures, syncs }) => `${formatCount(failures)} of ${plural(syncs, 'sync')}`,
  },
  {
    name: 'Lead time',
    value: ({ leadTimeSeconds }) => duration(leadTimeSeconds),
    note: () => 'Median, commit to sync',
  },
  {
    name: 'Time to recover',
    value: ({ recoverySeconds }) => duration(recoverySeconds),
    note: () => 'Median, failure to success',
  },
  { name: 'Self-heals', value: ({ selfHeals }) => formatCount(selfHeals), note: () => 'Syncs that undid drift' },
];

export function Figures({ figures }: { figures: DeliveryFigures }): ReactNode {
  return (
    <dl className="figures">
      {FIGURES.map(({ name, value, note }) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd className="figure">{value(figures)}</dd>
          <dd className="detail">{note(figures)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function FigureTable({
  stats: { by, groups },
  searchFor,
}: {
  stats: Stats;
  searchFor: (project: string) => string;
}): ReactNode {
  if (groups.length === 0) return <Empty title="No sync matches" />;
  const columns = {
    name: by === 'project' ? 'Project' : 'Application',
    ...Object.fromEntries(FIGURES.map(({ name }, index) => [`number figure-${index}`, name])),
  };
  return (
    <Table label="Delivery figures" className="groups" columns={columns} items={groups} keyOf={({ name }) => name}>
      {(group, row) => (
        <tr {...row}>
          <td className="name">
            {by === 'project' ? (
              <Link className="name-link" to={{ search: searchFor(group.name) }}>
                {group.name || 'No project'}
              </Link>
            ) : (
              <ApplicationLink id={idOf(group.name)} />
            )}
          </td>
          {FIGURES.map(({ name, value }) => (
            <td key={name} className="number" data-name={name}>
              {value(group)}
            </td>
          ))}
        </tr>
      )}
    </Table>
  );
}
