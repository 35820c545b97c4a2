import { MissingToolError } from '../dev/tools.js';
import { parseCommandLine, type Scenario } from './options.js';
import { printMachine } from './report.js';
import { appends } from './scenarios/appends.js';
import { busy } from './scenarios/busy.js';
import { chain } from './scenarios/chain.js';
import { fleet } from './scenarios/fleet.js';
import { history } from './scenarios/history.js';
import { largeApp } from './scenarios/large-app.js';
import { largeFleet } from './scenarios/large-fleet.js';
import { largeSet } from './scenarios/large-set.js';
import { longHistory } from './scenarios/long-history.js';
import { notices } from './scenarios/notices.js';
import { largePolicy } from './scenarios/policy.js';
import { rendered } from './scenarios/rendered.js';
import { responsive } from './scenarios/responsive.js';
import { steady } from './scenarios/steady.js';
import { verify } from './scenarios/verify.js';
import { webPage } from './scenarios/web-page.js';
import { workers } from './scenarios/workers.js';

const ENGINE = ['runs', 'profile', 'flags'] as const;

const scenarios: Record<string, Scenario> = {
  fleet: {
    run: fleet,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'synclog beside the floor (--apps 300 --runs 3, every mode)',
  },
  rendered: {
    run: rendered,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'a fleet from one chart, and one from one base, beside their floors (--apps 300)',
  },
  workers: {
    run: workers,
    takes: [...ENGINE, 'apps', 'latency'],
    summary: '1, 2 and 4 workers and a distant cluster (--apps 120 --latency 150)',
  },
  'large-fleet': {
    run: largeFleet,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'a first sync, and restarts with all in sync (--apps 10000)',
  },
  appends: { run: appends, takes: ['modes'], summary: 'the most that the log takes in a second' },
  busy: {
    run: busy,
    takes: [...ENGINE, 'modes', 'apps', 'foreign'],
    summary: "a start beside other people's ConfigMaps (--apps 300 --foreign 10000)",
  },
  'large-app': {
    run: largeApp,
    takes: [...ENGINE, 'modes', 'resources'],
    summary: 'one application, and the size of its status (--resources 5000)',
  },
  'large-set': {
    run: largeSet,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'an ApplicationSet beside the bare creates (--apps 1000)',
  },
  'long-history': {
    run: longHistory,
    takes: [...ENGINE, 'modes', 'syncs'],
    summary: 'a sync after many earlier ones (--syncs 10000)',
  },
  steady: {
    run: steady,
    takes: [...ENGINE, 'modes', 'apps', 'commits'],
    summary: 'memory under steady commits (--apps 50 --commits 100)',
  },
  responsive: {
    run: responsive,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'the API and a manual sync during a rollout (--apps 1000)',
  },
  policy: {
    run: largePolicy,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'lists under an RBAC policy of 2,000 lines (--apps 5000)',
  },
  notices: {
    run: notices,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'a first sync with and without subscriptions (--apps 300 --runs 3)',
  },
  chain: {
    run: chain,
    takes: [...ENGINE, 'modes', 'apps'],
    summary: 'dependent applications beside their syncs alone (--apps 20)',
  },
  page: {
    run: webPage,
    takes: [...ENGINE, 'modes', 'apps', 'resources'],
    summary: 'the list and the resource tree in Chromium (--apps 5000 --resources 2000)',
  },
  history: { run: history, takes: ['events'], summary: 'every kind of query on a large log (--events 1000000)' },
  verify: {
    run: verify,
    takes: ['events'],
    summary: "verify's memory as a log grows, and once it is archived (--events 1000000)",
  },
};

const [scenario, options] = parseCommandLine(scenarios);
if (process.platform !== 'linux') {
  console.error('The benchmark needs Linux: it reads CPU time and memory from /proc.');
  process.exit(2);
}
try {
  printMachine();
  await scenario.run(options);
} catch (error) {
  console.error(error instanceof MissingToolError ? error.message : error);
  process.exit(2);
}
