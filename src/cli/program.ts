import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { defineServerCommands } from './definitions/server.js';
import { printable } from './output/terminal.js';
import { packageFile } from './package-root.js';

/** Only the definitions are loaded here. Each command imports its own code when it runs, so that all start fast. */
export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string };
  const program = new Command('synclog')
    .description('Syncs Argo CD Applications, and keeps every step in an append-only log')
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(printable(message)) })
    .addHelpText(
      'after',
      '\nExit codes: 0 fine, 1 the thing asked about failed or differs, 2 the command could not do its job.',
    );
  defineServerCommands(program);
  return program;
}
