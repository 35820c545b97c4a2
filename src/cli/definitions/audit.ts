import { type Command, Option } from 'commander';
import type { OutputFlags } from '../commands/applications.js';
import type { HealthFlags } from '../commands/health.js';
import type * as Records from '../commands/records.js';
import type { ReplayFlags } from '../commands/replay.js';
import type { VerifyFlags } from '../commands/verify.js';
import { action } from './action.js';
import { appNamespaceOption, clientCommand, outputOption, withPlace } from './client.js';
import { nonEmpty, repeated } from './values.js';

const records = (): Promise<typeof Records> => import('../commands/records.js');

function bundleOption(...conflicts: string[]): Option {
  return new Option('--bundle <file>', 'an export, in place of a server').argParser(nonEmpty).conflicts(conflicts);
}

export function defineAuditCommands(program: Command): void {
  program.commandsGroup('Proving it:');

  clientCommand(program, 'replay [operation]', "Decide again from an operation's events, and compare with the record")
    .addOption(bundleOption('againstCluster'))
    .option('--public-key <file>', 'that must have signed the bundle', nonEmpty)
    .option('--against-cluster', 'repeat only its dry-runs, to see if it would pass now')
    .addOption(outputOption())
    .action(
      action(async (id: string | undefined, flags: ReplayFlags) =>
        (await import('../commands/replay.js')).replay(id, flags),
      ),
    );

  withPlace(clientCommand(program, 'export [app]', 'Save a bundle that verifies and replays offline'))
    .addOption(appNamespaceOption())
    .option('--operation <id>', 'only this operation', nonEmpty)
    .option('--project <name>', 'only this project and its applications', nonEmpty)
    .option('--hashes', 'add what ties it to a checkpoint; for auditors, the default with --namespace or --cluster')
    .option('--no-hashes', 'leave that out')
    .requiredOption('--out <file>', '- for standard output', nonEmpty)
    .action(
      action(async (app: string | undefined, flags: Records.ExportFlags) => (await records()).exportBundle(app, flags)),
    );

  clientCommand(program, 'checkpoint', 'Save a signed statement of the log so far')
    .option('--out <file>', '- for standard output', nonEmpty, '-')
    .action(action(async (flags: Records.SaveFlags) => (await records()).checkpoint(flags)));

  clientCommand(program, 'public-key', 'Save the key that checks checkpoints and bundles')
    .option('--out <file>', '- for standard output', nonEmpty, '-')
    .action(action(async (flags: Records.SaveFlags) => (await records()).publicKey(flags)));

  clientCommand(program, 'verify', 'Check that the log, or a bundle, has not been changed')
    .addOption(bundleOption('kubeAudit'))
    .option('--checkpoint <file>', 'a saved one, which the log or the bundle has to agree with', nonEmpty)
    .option('--public-key <file>', 'that must have signed the bundle or checkpoint', nonEmpty)
    .option('--kube-audit <file>', "an API server's audit log, to find writes that were never announced", nonEmpty)
    .option(
      '--kube-user <name>',
      "synclog's user there; by default whoever made the announced writes",
      repeated(nonEmpty),
    )
    .addOption(outputOption())
    .action(action(async (flags: VerifyFlags) => (await import('../commands/verify.js')).verify(flags)));

  const keys = program.command('keys').description('The keys that seal values and sign checkpoints');
  clientCommand(keys, 'rotate', 'Replace the keys while synclog runs, or finish doing so')
    .option('--reason <text>', 'why; it goes on record', nonEmpty)
    .addOption(outputOption())
    .action(action(async (flags: OutputFlags & { reason?: string }) => (await records()).rotateKeys(flags)));

  clientCommand(program, 'redact <digest>', 'Erase a blob that should never have been stored')
    .requiredOption('--reason <text>', 'why; it goes on record', nonEmpty)
    .addOption(outputOption())
    .action(
      action(async (digest: string, flags: OutputFlags & { reason: string }) =>
        (await records()).redact(digest, flags),
      ),
    );
}

export function defineCheckCommands(program: Command): void {
  program.commandsGroup('Moving from Argo CD:');

  clientCommand(program, 'doctor', 'List what stands between this cluster and a takeover')
    .addOption(outputOption())
    .action(action(async (flags: OutputFlags) => (await import('../commands/doctor.js')).doctor(flags)));

  program
    .command('health <file>')
    .description('Try the health rules and scripts on saved objects; - reads standard input')
    .addOption(new Option('--health-scripts <dir>', 'as for serve').env('SYNCLOG_HEALTH_SCRIPTS'))
    .option('--argocd-cm <file>', 'a saved argocd-cm, for its scripts', nonEmpty)
    .addOption(outputOption())
    .action(
      action(async (file: string, flags: HealthFlags) => (await import('../commands/health.js')).health(file, flags)),
    );
}
