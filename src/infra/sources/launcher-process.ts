import { FAILURES, type LaunchAnswer, type LaunchRequest } from './launcher.js';
import { type Invocation, runProgram } from './program.js';
import type { SourceError } from './source-error.js';

const runs = new Map<number, AbortController>();

function send(message: LaunchAnswer | 'ready'): void {
  // With a callback, it is no error that nobody listens any more.
  process.send?.(message, () => undefined);
}

async function run(id: number, invocation: Omit<Invocation, 'signal'>): Promise<void> {
  const stopping = new AbortController();
  runs.set(id, stopping);
  try {
    send({ id, stdout: await runProgram({ signal: stopping.signal, ...invocation }) });
  } catch (error) {
    const { message, output } = error as SourceError;
    send({ id, kind: FAILURES.findIndex((kind) => error instanceof kind), message, output });
  } finally {
    runs.delete(id);
  }
}

process.on('message', ({ id, invocation }: LaunchRequest) => {
  if (invocation) void run(id, invocation);
  else runs.get(id)?.abort();
});
process.on('disconnect', () => runs.forEach((stopping) => stopping.abort()));
send('ready');
