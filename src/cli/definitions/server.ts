import { type Command, Option } from 'commander';
import type { DexOptions } from '../../app/dex.js';
import { ROLES } from '../../infra/config/options.js';
import { SANDBOX_MODES } from '../../infra/sources/tools/sandbox-mode.js';
import type { ArchiveFlags } from '../commands/archive.js';
import type * as Backup from '../commands/backup.js';
import type { MigrateFlags } from '../commands/migrate.js';
import type { RebuildFlags } from '../commands/rebuild.js';
import type { ServeFlags } from '../server-options.js';
import { action } from './action.js';
import { outputOption } from './client.js';
import {
  age,
  duration,
  integer,
  listOf,
  matching,
  nonEmpty,
  oneOf,
  positiveDuration,
  positiveNumber,
  retention,
  size,
} from './values.js';

const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];
const SASL_MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512'];

const namespace = matching(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'the name of a namespace');
const broker = matching(/^(\[[\da-f:]+\]|[\w.-]+):\d{1,5}$/i, 'HOST:PORT');
const topicPrefix = matching(/^[\w.-]{1,200}$/, 'made of letters, digits, dots, dashes and underscores');
const rootPath = (text: string): string =>
  matching(/^(\/[\w~-][\w.~-]*)*\/?$/, 'a path such as /argocd')(text).replace(/\/$/, '');
const variableName = matching(/^[a-z_]\w*$/i, 'the name of a variable');

/** A flag that has a variable: `--database-url` is `SYNCLOG_DATABASE_URL`. */
function setting<T>(
  flags: string,
  description: string,
  parse?: (text: string, before: T) => T,
  usual?: string,
): Option {
  const option = new Option(flags, description);
  option.env(`SYNCLOG_${option.name().toUpperCase().replaceAll('-', '_')}`);
  if (parse) option.argParser(parse);
  return parse && usual ? option.default(parse(usual, undefined as T), usual) : option;
}

function controlSettings(): Option[] {
  return [
    setting('--kubeconfig <file>', "by default $KUBECONFIG, ~/.kube/config or the pod's own account", nonEmpty),
    setting('--namespace <name>', 'where argocd-cm, projects, credentials and Applications are', namespace, 'argocd'),
  ];
}

function storeSettings(): Record<string, Option[]> {
  return {
    'Cluster:': [
      ...controlSettings(),
      setting(
        '--application-namespaces <patterns>',
        'more namespaces with Applications, as in a,team-*',
        listOf(String),
      ),
      setting('--kube-qps <number>', 'the most requests a second to each cluster', positiveNumber),
      setting('--observe', 'compare and record, but write nothing to the cluster'),
    ],
    'Store:': [
      setting('--data-dir <dir>', 'for the embedded database, its keys and caches', nonEmpty, '.synclog'),
      setting('--database-url <url>', 'a PostgreSQL server, in place of the embedded database', nonEmpty),
      setting('--keys-file <file>', 'by default in --data-dir or, with --database-url, a Secret', nonEmpty),
      setting('--archive-from <place>', 'the folder or s3:// URL of the archive, if it has moved', nonEmpty),
    ],
    'Kafka:': [
      setting('--kafka-brokers <list>', 'HOST:PORT,…; without them, events are handed over in process', listOf(broker)),
      setting('--kafka-topic-prefix <prefix>', 'of the topics and the consumer group', topicPrefix, 'synclog'),
      setting('--kafka-replication-factor <count>', 'for new topics; by default up to three', integer(1, 32_767)),
      setting(
        '--kafka-retention <duration>',
        'how long the events topic keeps an event, as in 30d; by default forever',
        retention,
      ),
      setting('--kafka-tls', 'connect with TLS; any of the next three implies it'),
      setting('--kafka-ca-file <file>', "the authority of the brokers' certificates", nonEmpty),
      setting('--kafka-cert-file <file>', 'a client certificate', nonEmpty),
      setting('--kafka-key-file <file>', 'its key', nonEmpty),
      setting('--kafka-sasl-mechanism <name>', SASL_MECHANISMS.join(', '), oneOf(SASL_MECHANISMS)),
      setting('--kafka-sasl-username <name>', 'the SASL user', nonEmpty),
      setting('--kafka-sasl-password <password>', 'better given by its variable', nonEmpty),
    ],
    'Output:': [setting('--log-level <level>', LOG_LEVELS.join(', '), oneOf(LOG_LEVELS), 'info')],
  };
}

function archiverSetting(): Option {
  return setting('--archive-database-url <url>', 'as --database-url, but of the role synclog_archiver', nonEmpty);
}

function serveSettings(): Record<string, Option[]> {
  return {
    'Process:': [
      setting('--roles <list>', `some of ${ROLES.join(',')}; by default all`, listOf(oneOf(ROLES))),
      setting('--host <address>', 'to listen on', nonEmpty, '127.0.0.1'),
      setting('--port <port>', 'for the API, the web page, probes and metrics', integer(0, 65_535), '8080'),
      setting('--admin-token <token>', 'a token with every right; better given by its variable', nonEmpty),
    ],
    'Serving:': [
      setting('--tls-cert-file <file>', 'by default that of the Secret argocd-server-tls, if there is one', nonEmpty),
      setting('--tls-key-file <file>', 'its key', nonEmpty),
      setting('--require-tls', 'redirect plain HTTP, but for probes and metrics'),
      setting('--root-path <path>', 'a prefix such as /argocd; by default as Argo CD has it', rootPath),
      setting('--dex-server <address>', 'of the Dex for dex.config; by default as Argo CD has it', nonEmpty),
    ],
    'Syncing:': [
      setting('--take-over', 'also drive the Applications whose status Argo CD wrote'),
      setting('--selector <labels>', 'drive only the Applications that match, even with skip-reconcile', nonEmpty),
      setting(
        '--poll-interval <duration>',
        'for repositories; by default as argocd-cm says, or 60s; 0 for never',
        duration,
      ),
      setting('--sync-timeout <duration>', 'for each attempt of a sync; 0 for none', duration, '2h'),
      setting('--concurrency <count>', 'how many applications a worker drives at once', integer(1, 10_000), '32'),
      setting('--health-scripts <dir>', "Lua health scripts, laid out as Argo CD's resource_customizations", nonEmpty),
    ],
    'Notifying:': [
      setting('--notification-timeout <duration>', 'after which a notice is given up', positiveDuration, '24h'),
    ],
    'Archiving:': [
      setting('--archive-to <place>', 'a folder or s3://BUCKET/PREFIX, to archive to on a schedule', nonEmpty),
      setting('--archive-after <age>', 'at which events and blobs are archived, such as 90d', (text) => age(text)),
      setting('--archive-every <duration>', 'between two runs', positiveDuration, '24h'),
      archiverSetting(),
    ],
    'Rendering:': [
      setting('--cache-dir <dir>', 'for repositories and charts; by default <data-dir>/cache', nonEmpty),
      setting('--cache-limit <size>', 'how large the cache may grow', size, '10Gi'),
      setting('--render-timeout <duration>', 'for each render', positiveDuration, '90s'),
      setting('--render-env <names>', 'variables that Helm, Kustomize and plugins may see', listOf(variableName)),
      setting('--render-memory <size>', 'for each run of Helm, Kustomize or a plugin', size, '1Gi'),
      setting('--render-sandbox <mode>', SANDBOX_MODES.join(', '), oneOf(SANDBOX_MODES), 'auto'),
      setting('--render-mounts <paths>', 'more files and folders that tools may read in the sandbox', listOf(String)),
      setting('--plugins-dir <dir>', 'a folder of plugins, each with its plugin.yaml', nonEmpty),
      setting('--allow-file-urls', "let Applications read file:// repositories on the server's own disk"),
    ],
  };
}

function addSettings(command: Command, groups: Record<string, Option[]>): Command {
  for (const [heading, options] of Object.entries(groups)) {
    for (const option of options) command.addOption(option.helpGroup(heading));
  }
  return command;
}

/** Commander takes any value of a boolean's variable for true, and an empty variable for a value. */
function dropVariablesThatAreOff(command: Command): void {
  for (const option of command.options) {
    const value = option.envVar && process.env[option.envVar];
    if (!option.envVar || value === undefined) continue;
    const isOff = value === '' || (option.isBoolean() && /^(false|0|no|off)$/i.test(value));
    if (isOff) delete process.env[option.envVar];
    else if (option.isBoolean() && !/^(true|1|yes|on)$/i.test(value)) {
      command.error(`error: ${option.envVar} must be true or false, not "${value}".`);
    }
  }
}

function defineBackupCommands(program: Command): void {
  const commands = (): Promise<typeof Backup> => import('../commands/backup.js');
  const onStore = (usage: string): Command =>
    program
      .command(usage)
      .addOption(setting('--data-dir <dir>', 'of the embedded database', nonEmpty, '.synclog'))
      .addOption(setting('--database-url <url>', 'a PostgreSQL server, in place of the embedded database', nonEmpty))
      .hook('preAction', (command) => {
        // In a move, both ends of the pipe see the same variables, so a flag must win over them.
        if (command.getOptionValueSource('dataDir') !== 'cli') return;
        if (command.getOptionValueSource('databaseUrl') === 'cli')
          command.error('error: give --data-dir or --database-url, not both.');
        command.setOptionValue('databaseUrl', undefined);
      });

  onStore('backup')
    .description('Save the database as it is at one moment, without its keys; the server may be running')
    .requiredOption('--out <file>', '- for standard output', nonEmpty)
    .action(action(async (flags: Backup.BackupFlags) => (await commands()).backup(flags)));

  onStore('restore <file>')
    .description('Fill a new database, of either kind, from a backup; - is standard input')
    .option('--replace', 'move the embedded database that is there aside')
    .option('--check', 'only read the backup, and say whether it is whole')
    .action(action(async (file: string, flags: Backup.RestoreFlags) => (await commands()).restore(file, flags)));
}

export function defineServerCommands(program: Command): void {
  program.hook('preSubcommand', (_program, command) => dropVariablesThatAreOff(command));
  program.commandsGroup('Running it:');

  addSettings(program.command('serve'), { ...serveSettings(), ...storeSettings() })
    .description('Run the service: by default all four roles, on an embedded database')
    .action(
      action(async (flags: ServeFlags) => {
        const options = (await import('../server-options.js')).serveOptionsOf(flags);
        await (await import('../../app/serve.js')).serve(options);
        // What did not stop within the shutdown's deadline must not keep the process alive.
        process.exit();
      }),
    );

  program
    .command('crds')
    .description('Print the CRDs, for a cluster that lacks those of Argo CD')
    .action(action(async () => (await import('../commands/crds.js')).crds()));

  addSettings(program.command('dex'), {
    'Dex:': [
      setting('--dex-program <file>', "Dex's own program", nonEmpty, 'dex'),
      setting('--host <address>', 'to listen on', nonEmpty, '127.0.0.1'),
      setting('--port <port>', 'for Dex', integer(1, 65_535), '5556'),
    ],
    'Cluster:': controlSettings(),
  })
    .description("Run Dex on argocd-cm's dex.config, and start it again when that changes")
    .action(action(async (flags: DexOptions) => (await import('../../app/dex.js')).runDex(flags)));

  const { 'Store:': store = [], 'Output:': output = [] } = storeSettings();
  addSettings(program.command('archive'), {
    'Store:': [...store, archiverSetting()],
    'Cluster:': controlSettings(),
    'Output:': output,
  })
    .description('Move old events and blobs into sealed segments, directly on the database')
    .requiredOption('--before <time>', 'such as 90d or 2026-01-01', nonEmpty)
    .requiredOption('--to <place>', 'a folder, or s3://BUCKET/PREFIX', nonEmpty)
    .addOption(outputOption())
    .action(action(async (flags: ArchiveFlags) => (await import('../commands/archive.js')).archive(flags)));

  addSettings(program.command('rebuild'), storeSettings())
    .description('Make the history and the snapshots again from the log, directly on the database')
    .option('--full', 'start from the first event, and not from the nearest snapshots')
    .option('--from-kafka', 'first fill an empty or restored database from the topics, while nothing else runs')
    .action(action(async (flags: RebuildFlags) => (await import('../commands/rebuild.js')).rebuild(flags)));

  program
    .command('migrate')
    .description('Bring the schema up to date, for servers whose role does not own the tables')
    .addOption(setting('--database-url <url>', 'a PostgreSQL server, as their owner', nonEmpty).makeOptionMandatory())
    .action(action(async (flags: MigrateFlags) => (await import('../commands/migrate.js')).migrate(flags)));

  defineBackupCommands(program);
}
