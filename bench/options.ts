import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { type Mode, MODES } from './rig.js';

/** What is left out is the scenario's to choose. */
export interface BenchOptions {
  apps?: number;
  runs?: number;
  modes?: Mode[];
  resources?: number;
  foreign?: number;
  syncs?: number;
  commits?: number;
  latency?: number;
  events?: number;
  profile?: string;
  flags?: string[];
}

export interface Scenario {
  summary: string;
  takes: (keyof BenchOptions)[];
  run(options: BenchOptions): Promise<void>;
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function modes(text: string): Mode[] {
  const chosen = text.split(',');
  if (chosen.every((mode) => Object.hasOwn(MODES, mode))) return chosen as Mode[];
  throw new InvalidArgumentError(`The modes are ${Object.keys(MODES).join(', ')}.`);
}

export function parseCommandLine(scenarios: Record<string, Scenario>): [Scenario, BenchOptions] {
  const summaries = Object.entries(scenarios).map(([name, { summary }]) => `  ${name.padEnd(14)}${summary}`);
  const command = new Command('npm run bench --')
    .description('Measures synclog on a real API server, and prints Markdown. SYNCLOG_BIN names another build.')
    .addArgument(new Argument('[scenario]').choices(Object.keys(scenarios)).default('fleet'))
    .option('--apps <count>', 'applications', count)
    .option('--runs <count>', 'measurements of each kind, each on fresh servers', count)
    .option('--modes <list>', `any of ${Object.keys(MODES).join(',')}`, modes)
    .option('--resources <count>', 'resources of the large application', count)
    .option('--foreign <count>', 'ConfigMaps that belong to no application', count)
    .option('--syncs <count>', 'earlier syncs in the long history', count)
    .option('--commits <count>', 'steady commits', count)
    .option('--latency <ms>', 'added to every answer that the workers get from the API server', count)
    .option('--events <count>', 'events in the log that is queried', count)
    .option('--profile <folder>', 'run synclog with --cpu-prof, which adds to its time and memory', (path) =>
      resolve(path),
    )
    .option('--flags <flags>', 'more flags for synclog serve, as in --flags=--concurrency=16', (text) =>
      text.split(' '),
    )
    .addHelpText('after', `\nScenarios:\n${summaries.join('\n')}\n\nUnless it says otherwise, one run on PostgreSQL.`)
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
    .parse();
  const [name] = command.processedArgs;
  const [scenario, options] = [scenarios[name] as Scenario, command.opts<BenchOptions>()];
  const unused = Object.keys(options).find((option) => !scenario.takes.includes(option as keyof BenchOptions));
  if (unused) command.error(`error: the scenario ${name} does not take --${unused}`);
  return [scenario, options];
}
