import type { Command } from 'commander';
import type * as Rails from '../commands/guard-rails.js';
import { action } from './action.js';
import { appNamespaceOption, clientCommand, outputOption } from './client.js';
import { listOf, nonEmpty, positiveDuration } from './values.js';

const rails = (): Promise<typeof Rails> => import('../commands/guard-rails.js');

export function defineGuardRails(app: Command): void {
  const selecting = (usage: string, description: string): Command =>
    clientCommand(app, usage, description)
      .addOption(appNamespaceOption())
      .option('-p, --project <names>', 'those of these projects', listOf(nonEmpty))
      .option('-l, --selector <labels>', 'those that match a label selector', nonEmpty);

  selecting('pause [app...]', 'Stop automated syncs, heals and rollbacks; drift is still recorded')
    .option('--all', 'every application that you see')
    .requiredOption('--reason <text>', 'why; it goes on record, and into the condition', nonEmpty)
    .option('--for <duration>', 'such as 2h; by default until it is resumed', positiveDuration)
    .addOption(outputOption())
    .action(action(async (names: string[], flags: Rails.PauseFlags) => (await rails()).pause(names, flags)));

  selecting('resume [app...]', 'End a pause')
    .option('--deletions', 'end the hold on deletions that follows a restore, and no pause')
    .option('--all', 'every application that you see')
    .option('--reason <text>', 'why; it goes on record', nonEmpty)
    .addOption(outputOption())
    .action(action(async (names: string[], flags: Rails.PauseFlags) => (await rails()).resume(names, flags)));

  clientCommand(app, 'approve <app>', 'List the deletions that a sync waits to make, and approve just those')
    .addOption(appNamespaceOption())
    .option('-y, --yes', 'do not ask; without a terminal, they are otherwise only listed')
    .option('--reason <text>', 'why; it goes on record', nonEmpty)
    .addOption(outputOption())
    .action(action(async (name: string, flags: Rails.ApproveFlags) => (await rails()).approve(name, flags)));

  selecting('graph', 'Draw the dependencies between applications')
    .addOption(outputOption('markdown'))
    .action(action(async (flags: Rails.SelectingFlags) => (await import('../commands/graph.js')).graph(flags)));
}
