import { CommanderError } from 'commander';
import { EXIT } from './exit.js';
import { printable, watchOutput } from './output/terminal.js';
import { createProgram } from './program.js';

/** Runs one command, and sets the process's exit code. */
export async function run(args: string[]): Promise<void> {
  watchOutput();
  try {
    await createProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    // Commander has printed its own message, or the help.
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.fine : EXIT.trouble;
      return;
    }
    const message = error instanceof Error ? error.message : String(error);
    // A start that failed halfway may have left connections open, which would keep the process alive.
    process.stderr.write(`error: ${printable(message)}\n`, () =>
      process.stdout.write('', () => process.exit(EXIT.trouble)),
    );
  }
}
