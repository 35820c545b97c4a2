// The checks that take under a minute: the pure tests, the type checker, and the linter on what differs from HEAD.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';

const git = (...args) => execFileSync('git', [...args, '-z'], { encoding: 'utf8' }).split('\0');
const changed = [
  ...git('diff', '--name-only', '--diff-filter=d', 'HEAD'),
  ...git('ls-files', '--others', '--exclude-standard'),
].filter((file) => /\.(ts|tsx|js)$/.test(file));

const checks = {
  tests: ['npm', 'run', '--silent', 'jest', '--', '--selectProjects', 'unit', '--maxWorkers=2'],
  types: ['npm', 'run', '--silent', 'typecheck'],
  ...(changed.length > 0 && { lint: ['node_modules/.bin/eslint', '--no-warn-ignored', '--', ...changed] }),
};

async function run([name, [command, ...args]]) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => output.push(chunk));
  const [status] = await once(child, 'close');
  console.log(status === 0 ? `${name}: ok` : `${name}: failed\n${Buffer.concat(output)}`);
  if (status !== 0) process.exitCode = 1;
}

await Promise.all(Object.entries(checks).map(run));
