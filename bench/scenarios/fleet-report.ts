import { against, figure, median, printTable, spread } from '../report.js';
import { type Mode, MODES } from '../rig.js';
import { type Tally, total } from '../tallies.js';

export interface FloorRun {
  seconds: number;
  /** Seconds, by program. */
  cpu: Tally;
}

export interface Rollout extends FloorRun {
  requests: Tally;
  events: Tally;
  appends: number;
  bytes: Tally;
}

export interface FleetRun {
  first: Rollout;
  commit: Rollout;
  /** MiB, by program. */
  pss: Tally;
  singleMs: number[];
  bareSingleMs: number[];
}

type Results = Map<Mode, FleetRun[]>;

const TARGETS = {
  embedded: { first: 2.2, commit: 1, cpu: 1.5, memory: 280, single: 1.5 },
  postgres: { first: 2.2, commit: 1, cpu: 1.5, memory: 170, single: 1.5 },
  kafka: { first: 2.8, commit: 1.4, cpu: 2.5, memory: 190, single: 2 },
} satisfies Record<Mode, unknown>;
const ROLLOUTS = { first: 'first sync', commit: 'commit' } as const;

/** A row with a cell for each mode. */
function row(results: Results, label: string, cell: (runs: FleetRun[], mode: Mode) => string): string[] {
  return [label, ...[...results].map(([mode, runs]) => cell(runs, mode))];
}

const heading = (results: Results): string[] => row(results, '', (_, mode) => MODES[mode]);

function printTargets(floorSeconds: number, results: Results): void {
  const medianOf = (runs: FleetRun[], of: (run: FleetRun) => number | number[]) => median(runs.flatMap(of));
  const floors = (runs: FleetRun[], of: (run: FleetRun) => number) => medianOf(runs, of) / floorSeconds;
  const ourCpu = ({ first: { cpu } }: FleetRun) => total(cpu) - (cpu.cluster ?? 0);
  const line = (label: string, target: keyof (typeof TARGETS)[Mode], unit: string, of: (runs: FleetRun[]) => number) =>
    row(results, label, (runs, mode) => against(of(runs), TARGETS[mode][target], unit));
  const rows = [
    line('First sync / floor', 'first', '×', (runs) => floors(runs, (run) => run.first.seconds)),
    line('Commit / floor', 'commit', '×', (runs) => floors(runs, (run) => run.commit.seconds)),
    line('CPU in the first sync, with database and broker / floor', 'cpu', '×', (runs) => floors(runs, ourCpu)),
    line('Memory afterwards', 'memory', ' MiB', (runs) => medianOf(runs, (run) => run.pss.synclog ?? NaN)),
    line(
      'One application / bare',
      'single',
      '×',
      (runs) => medianOf(runs, (run) => run.singleMs) / medianOf(runs, (run) => run.bareSingleMs),
    ),
  ];
  printTable('Against the targets', [heading(results), ...rows]);
}

function printFigures(apps: number, results: Results): void {
  const line = (label: string, unit: string, of: (run: FleetRun) => number | number[] | undefined) =>
    row(results, label, (runs) => {
      const values = runs.flatMap((run) => of(run) ?? 0);
      return values.some(Boolean) ? spread(values, unit) : '';
    });
  const kibPerSync = (bytes = 0) => bytes / 1024 / apps;
  const rollout = (key: keyof typeof ROLLOUTS, label: string) => [
    line(label, 's', (run) => run[key].seconds),
    line('… per application', 'ms', (run) => (run[key].seconds * 1000) / apps),
    line('… CPU of synclog', 's', (run) => run[key].cpu.synclog),
    line('… CPU of PostgreSQL', 's', (run) => run[key].cpu.postgres),
    line('… CPU of Kafka', 's', (run) => run[key].cpu.kafka),
    line('… CPU of the control plane', 's', (run) => run[key].cpu.cluster),
    line('… requests per application', '', (run) => total(run[key].requests) / apps),
    line('… appends per sync', '', (run) => run[key].appends / apps),
    line('… events per sync', '', (run) => total(run[key].events) / apps),
    line('… event rows per sync', 'KiB', (run) => kibPerSync(run[key].bytes.events)),
    line('… blobs per sync', 'KiB', (run) => kibPerSync(run[key].bytes.blobs)),
    line('… database growth per sync', 'KiB', (run) => kibPerSync(run[key].bytes.database)),
  ];
  printTable('Figures: the median, and from the least to the most', [
    heading(results),
    ...rollout('first', 'First sync'),
    ...rollout('commit', 'A commit to every Deployment, by webhook'),
    line('PSS of synclog afterwards', 'MiB', (run) => run.pss.synclog),
    line('PSS of PostgreSQL', 'MiB', (run) => run.pss.postgres),
    line('PSS of Kafka', 'MiB', (run) => run.pss.kafka),
    line('One application, refresh to Deployment', 'ms', (run) => run.singleMs),
    line('Bare fetch, dry-run and apply', 'ms', (run) => run.bareSingleMs),
  ]);
}

function printTallies(title: string, kind: 'requests' | 'events', apps: number, results: Results): void {
  const columns = [...results].flatMap(([mode, runs]) =>
    (['first', 'commit'] as const).map((key) => ({
      name: `${mode}, ${ROLLOUTS[key]}`,
      tallies: runs.map((run) => run[key][kind]),
    })),
  );
  const keys = new Set(columns.flatMap(({ tallies }) => tallies.flatMap(Object.keys)));
  const perApplication = (tallies: Tally[], key: string) => median(tallies.map((tally) => tally[key] ?? 0)) / apps;
  const rows = [...keys]
    .sort()
    .map((key) => [key, ...columns.map(({ tallies }) => perApplication(tallies, key).toFixed(2))]);
  const common = rows.filter(([, ...cells]) => cells.some((cell) => Number(cell) > 0));
  printTable(title, [['', ...columns.map(({ name }) => name)], ...common]);
}

export function printFleet(apps: number, floors: FloorRun[], results: Results): void {
  const floorSeconds = floors.map((floor) => floor.seconds);
  const clusterCpu = figure(median(floors.map((floor) => floor.cpu.cluster ?? NaN)));
  console.log(`\nApplications: ${apps}. Runs: ${floors.length}.`);
  console.log(`The floor took ${spread(floorSeconds, 's')}, and ${clusterCpu} CPU seconds of the control plane.`);
  printTargets(median(floorSeconds), results);
  printFigures(apps, results);
  printTallies('Requests per application', 'requests', apps, results);
  printTallies('Events per application', 'events', apps, results);
}
