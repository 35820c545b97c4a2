import { afterAll, expect, it } from '@jest/globals';
import { Launcher } from '../../src/infra/sources/launcher.js';
import { type Invocation, MemoryLimitError, ProgramFailure } from '../../src/infra/sources/program.js';
import { eventually } from '../support/wait.js';

const closing = new AbortController();
const launcher = new Launcher(closing.signal);
afterAll(() => closing.abort());

function run(script: string, settings: Partial<Invocation> = {}): Promise<Buffer> {
  const limits = { timeoutMs: 60_000, maxOutputBytes: 1000, signal: closing.signal };
  const env = { PATH: process.env.PATH ?? '' };
  return launcher.run({ command: 'sh', args: ['-c', script], title: 'it', env, ...limits, ...settings });
}

let isBusy = false;

/** Keeps a run going, and gives the id of the process that then starts the others. */
async function overlapping(): Promise<number> {
  if (!isBusy) run('sleep 600', { timeoutMs: 600_000 }).catch(() => undefined);
  isBusy = true;
  let parent = process.pid;
  await eventually(async () => (parent = Number(await run('echo $PPID'))) !== process.pid);
  return parent;
}

it('starts a lone run itself, and has overlapping ones started for it, with the same outcomes', async () => {
  expect(Number(await run('echo $PPID'))).toBe(process.pid);
  await overlapping();

  expect(await run('cat; echo $A', { input: Buffer.from('in '), env: { A: 'env' } })).toEqual(Buffer.from('in env\n'));
  const failed = await run('echo a secret >&2; exit 1', { replacements: [['secret', '***']] }).catch((error) => error);
  expect(failed).toBeInstanceOf(ProgramFailure);
  expect(failed).toMatchObject({ message: 'it failed', output: 'a ***' });
  await expect(run('sleep 600', { maxMemoryBytes: 1 })).rejects.toBeInstanceOf(MemoryLimitError);
  await expect(run('sleep 600', { timeoutMs: 10 })).rejects.toThrow('did not finish within the time limit');
  await expect(run('', { command: 'absent' })).rejects.toThrow('absent is not installed');

  const stopping = new AbortController();
  const stopped = run('sleep 600', { signal: stopping.signal });
  stopping.abort();
  await expect(stopped).rejects.toMatchObject({ name: 'AbortError' });
});

it('fails the runs of a process that dies, and starts another', async () => {
  const first = await overlapping();
  const interrupted = run('sleep 1');
  process.kill(first, 'SIGKILL');

  await expect(interrupted).rejects.toThrow('it was interrupted');
  expect(await overlapping()).not.toBe(first);
});
