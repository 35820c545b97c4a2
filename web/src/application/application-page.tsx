import { lazy, type ReactNode, Suspense } from 'react';
import { Link, useParams } from 'react-router';
import { qualifiedName } from '../../../src/domain/streams.js';
import { useLiveRefresh } from '../api/live.js';
import { about, useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { OperationList } from '../history/operation-list.js';
import { searchOf } from '../lib/paths.js';
import { useUrlState } from '../lib/url-state.js';
import { EventList } from '../log/event-list.js';
import { PageHeader, Tabs } from '../ui/layout.js';
import { ApplicationName } from '../ui/names.js';
import { Loaded, Loading } from '../ui/states.js';
import { HEALTH, Status, SYNC } from '../ui/status.js';
import { Actions } from './actions.js';
import { ApplicationFacts } from './application-facts.js';
import { DriftList } from './drift-list.js';
import { Notices } from './notices.js';
import { Resources } from './resources.js';

// It brings a YAML writer and a diff library, which no other view needs.
const LiveDiff = lazy(async () => ({ default: (await import('./live-diff.js')).LiveDiff }));

const TABS = { resources: 'Resources', diff: 'Diff', operations: 'Operations', drift: 'Drift', events: 'Events' };
const LIVE_QUERIES = ['getApplication', 'resourceTree', 'explain', 'listOperations', 'listDrift', 'listEvents'];

export function ApplicationPage(): ReactNode {
  const { namespace = '', name = '' } = useParams();
  const application = qualifiedName({ namespace, name });
  const query = useApi('getApplication', about({ namespace, name }));
  useLiveRefresh({ application }, LIVE_QUERIES);
  const history = <Link to={`/history${searchOf({ application })}`}>See its history</Link>;
  return (
    <>
      {query.error && !query.data && <PageHeader title={name} trail={[]} actions={history} />}
      <Loaded query={query} what="the application">
        {(data) => <Overview application={data} />}
      </Loaded>
    </>
  );
}

function Overview({ application }: { application: Application }): ReactNode {
  const { metadata, status } = application;
  const [values] = useUrlState(['tab']);
  const tab = Object.hasOwn(TABS, values.tab) ? values.tab : 'resources';
  const counts = new Map([
    ['resources', status.resources?.length],
    ['diff', status.resources?.filter((resource) => resource.status === 'OutOfSync').length],
  ]);
  const tabs = Object.entries(TABS).map(([key, label]) => ({
    to: searchOf({ tab: key === 'resources' ? '' : key }),
    label,
    count: counts.get(key),
    current: key === tab,
  }));
  const selection = { application: qualifiedName(metadata) };
  return (
    <>
      <PageHeader
        title={metadata.name}
        heading={<ApplicationName id={metadata} />}
        trail={[<ApplicationName id={metadata} />]}
        beside={
          <>
            <Status look={HEALTH[status.health?.status ?? 'Unknown']} />
            <Status look={SYNC[status.sync?.status ?? 'Unknown']} />
          </>
        }
        actions={<Actions application={application} />}
      />
      <Notices application={application} />
      <ApplicationFacts application={application} />
      <div className="panel">
        <Tabs label="Application" tabs={tabs} />
        {tab === 'resources' && <Resources application={application} />}
        {tab === 'diff' && (
          <Suspense fallback={<Loading what="the diff" />}>
            <LiveDiff application={application} />
          </Suspense>
        )}
        {tab === 'operations' && <OperationList selection={selection} ofOneApplication />}
        {tab === 'drift' && <DriftList {...selection} />}
        {tab === 'events' && <EventList selection={selection} ofOneApplication />}
      </div>
    </>
  );
}
