import { lazy, type ReactNode, Suspense } from 'react';
import { Link, Route, Routes } from 'react-router';
import { useApi } from '../api/queries.js';
import { credentials } from '../api/token.js';
import { ApplicationPage } from '../application/application-page.js';
import { ArgoCdApplication, ArgoCdList } from '../application/argo-cd-redirects.js';
import { ApplicationsPage } from '../applications/applications-page.js';
import { DependenciesPage } from '../dependencies/dependencies-page.js';
import { HistoryPage } from '../history/history-page.js';
import { useSignal } from '../lib/signal.js';
import { LogPage } from '../log/log-page.js';
import { OperationPage } from '../operation/operation-page.js';
import { SetsPage } from '../sets/sets-page.js';
import { TimelinePage } from '../timeline/timeline-page.js';
import { PageHeader } from '../ui/layout.js';
import { Loaded, Loading } from '../ui/states.js';
import { WaitingPage } from '../waiting/waiting-page.js';
import { Caller } from './caller.js';
import { Frame } from './frame.js';
import { SignIn } from './sign-in.js';

const SetPage = lazy(async () => ({ default: (await import('../sets/set-page.js')).SetPage }));
const SettingsRoutes = lazy(async () => ({ default: (await import('../settings/settings-routes.js')).SettingsRoutes }));

export function App(): ReactNode {
  const { mustSignIn, expired } = useSignal(credentials);
  return mustSignIn ? <SignIn expired={expired} /> : <SignedIn />;
}

function SignedIn(): ReactNode {
  return (
    <Loaded query={useApi('whoami')} what="synclog">
      {(caller) => (
        <Caller value={caller}>
          <Routes>
            <Route element={<Frame />}>
              <Route index element={<ApplicationsPage />} />
              <Route path="applications" element={<ArgoCdList />} />
              <Route path="applications/:name" element={<ArgoCdApplication />} />
              <Route path="applications/:namespace/:name" element={<ApplicationPage />} />
              <Route path="operations/:id" element={<OperationPage />} />
              <Route path="history" element={<HistoryPage />} />
              <Route path="timeline" element={<TimelinePage />} />
              <Route path="log" element={<LogPage />} />
              <Route path="waiting" element={<WaitingPage />} />
              <Route path="applicationsets" element={<SetsPage />} />
              <Route
                path="applicationsets/:namespace/:name"
                element={
                  <Suspense fallback={<Loading what="the set" />}>
                    <SetPage />
                  </Suspense>
                }
              />
              <Route path="dependencies" element={<DependenciesPage />} />
              <Route
                path="settings/*"
                element={
                  <Suspense fallback={<Loading what="the settings" />}>
                    <SettingsRoutes />
                  </Suspense>
                }
              />
              <Route path="*" element={<NotFound />} />
            </Route>
          </Routes>
        </Caller>
      )}
    </Loaded>
  );
}

function NotFound(): ReactNode {
  return (
    <>
      <PageHeader title="There is no such page" />
      <p>
        <Link to="/">Go to the applications</Link>
      </p>
    </>
  );
}
