import type { ExitCode } from '../exit.js';

/** Makes what a command returns the process's exit code. */
export function action<Arguments extends unknown[]>(
  command: (...args: Arguments) => Promise<ExitCode | void>,
): (...args: Arguments) => Promise<void> {
  return async (...args) => {
    const code = await command(...args);
    if (typeof code === 'number') process.exitCode = code;
  };
}
