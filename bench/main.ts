import { ensureTools, MissingToolError } from '../dev/tools.js';
import { type BenchOptions, parseCommandLine } from './options.js';
import { printMachine } from './report.js';
import { fleet } from './scenarios/fleet.js';

const scenarios: Record<string, { summary: string; run(options: BenchOptions): Promise<void> }> = {
  fleet: { summary: 'the floor and synclog side by side (--apps 300 --runs 3, every mode)', run: fleet },
};

const [name, options] = parseCommandLine(scenarios);
if (process.platform !== 'linux') {
  console.error('The benchmark needs Linux: it reads CPU time and memory from /proc.');
  process.exit(2);
}
try {
  ensureTools(['etcd', 'kube-apiserver', 'kube-controller-manager', 'git']);
  printMachine();
  await scenarios[name]?.run(options);
} catch (error) {
  console.error(error instanceof MissingToolError ? error.message : error);
  process.exit(2);
}
