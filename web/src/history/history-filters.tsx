import { type ReactNode, useState } from 'react';
import { DAY, HOUR } from '../lib/time.js';
import { cleared, type Values } from '../lib/url-state.js';
import { Button } from '../ui/button.js';
import { SelectField, TextField } from '../ui/fields.js';
import { PHASE } from '../ui/status.js';

const RARE_KEYS = ['actor', 'revision', 'resource', 'image', 'project', 'cluster'] as const;
export const FILTER_KEYS = ['application', 'phase', 'since', 'until', ...RARE_KEYS] as const;
export type Filters = Values<(typeof FILTER_KEYS)[number]>;

const PERIODS = { '1 h': HOUR, '24 h': DAY, '7 d': 7 * DAY, '30 d': 30 * DAY };

/** What a `datetime-local` input shows for an instant. */
function toLocal(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function toInstant(local: string | number): string {
  const date = new Date(local);
  return Number.isNaN(date.getTime()) ? '' : date.toISOString().replace(/\.\d+Z$/, 'Z');
}

export function HistoryFilters({
  values,
  change,
}: {
  values: Filters;
  change: (to: Partial<Filters>) => void;
}): ReactNode {
  const [wantsMore, setWantsMore] = useState(RARE_KEYS.some((key) => values[key]));
  const bind = (key: keyof Filters): { value: string; onChange: (value: string) => void } => ({
    value: values[key],
    onChange: (value) => change({ [key]: value.trim() }),
  });
  // The address holds instants, so that a link means the same period tomorrow and in another time zone.
  const timeField = (key: 'since' | 'until', label: string): ReactNode => (
    <TextField
      type="datetime-local"
      label={label}
      value={toLocal(values[key])}
      onChange={(local) => change({ [key]: toInstant(local) })}
    />
  );
  return (
    <div className="filters" role="search">
      <div className="filter-row">
        <TextField label="Application" placeholder="Any" {...bind('application')} />
        <SelectField label="Result" any="Any" options={Object.keys(PHASE)} {...bind('phase')} />
        {timeField('since', 'From')}
        {timeField('until', 'To')}
        <div className="segments" role="group" aria-label="Set the period to the last">
          {Object.entries(PERIODS).map(([label, ms]) => (
            <Button key={label} onClick={() => change({ since: toInstant(Date.now() - ms), until: '' })}>
              {label}
            </Button>
          ))}
        </div>
        <div className="actions">
          <Button kind="plain" aria-expanded={wantsMore} onClick={() => setWantsMore(!wantsMore)}>
            {wantsMore ? 'Fewer filters' : 'More filters'}
          </Button>
          {FILTER_KEYS.some((key) => values[key]) && (
            <Button kind="plain" onClick={() => change(cleared(FILTER_KEYS))}>
              Clear
            </Button>
          )}
        </div>
      </div>
      {wantsMore && (
        <div className="filter-row">
          <TextField label="Actor" placeholder="Any" {...bind('actor')} />
          <TextField label="Revision" placeholder="Any" {...bind('revision')} />
          <TextField label="Resource" placeholder="Kind/name" {...bind('resource')} />
          <TextField label="Image" placeholder="Any" {...bind('image')} />
          <TextField label="Project" placeholder="Any" {...bind('project')} />
          <TextField label="Cluster" placeholder="Any" {...bind('cluster')} />
        </div>
      )}
    </div>
  );
}
