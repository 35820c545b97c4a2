import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Clusters } from '../../infra/cluster/clusters.js';
import { openDatabase } from '../../infra/log/database.js';
import { createStore } from '../../infra/log/store.js';
import { rebuildProjections } from '../../streams/projections/rebuild.js';
import { createLogger, type Logger } from '../../lib/logger.js';
import type { StoreOptions } from '../../infra/config/options.js';
import { clusterKeyStore } from '../../infra/keys/cluster-key-store.js';
import { fileKeyStore, Keyring } from '../../infra/keys/keyring.js';
import type { Rebuilt } from '../../infra/transport/rebuild.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { count } from '../output/format.js';
import { note, print } from '../output/terminal.js';
import { type StoreFlags, storeOptionsOf } from '../server-options.js';

export interface RebuildFlags extends StoreFlags {
  fromKafka?: true;
  full?: true;
}

/** Unlike `serve`, it never begins a log or makes keys: a mistyped flag must not leave a new, empty store behind. */
export async function rebuild(flags: RebuildFlags): Promise<ExitCode> {
  const options = storeOptionsOf(flags);
  const { databaseUrl, dataDir, kafka } = options;
  if (flags.fromKafka && !kafka) throw new Error('--from-kafka needs --kafka-brokers.');
  if (!flags.fromKafka && !databaseUrl && !existsSync(join(dataDir, 'database'))) {
    throw new Error(`There is no database in ${dataDir}. Give the --data-dir or --database-url of \`serve\`.`);
  }
  const logger = createLogger(options.logLevel);
  const keyring = await existingKeys(options, logger);
  const db = await openDatabase(databaseUrl ? { url: databaseUrl } : { dataDir }, logger);
  try {
    let gap: string | undefined;
    if (flags.fromKafka && kafka) {
      const { rebuildFromKafka } = await import('../../infra/transport/rebuild.js');
      const rebuilt = await rebuildFromKafka(kafka, db, logger, keyring);
      print(`Restored ${count(rebuilt.events, 'event')} and ${count(rebuilt.blobs, 'blob')} from Kafka.`);
      gap = describeGap(rebuilt);
    }
    const store = createStore(db, keyring, logger);
    const { from, position, applications, unfolded } = await rebuildProjections(store, { full: flags.full });
    const start = from > 0 ? `its snapshot at position ${from} and ` : '';
    print(
      `Rebuilt the history from ${start}${count(position - from, 'event')}, and the snapshots of ${count(applications, 'application')}.`,
    );
    for (const { stream, problem } of unfolded) note(`No snapshot was made of ${stream}: ${problem}.`);
    if (gap) note(gap);
    return exitCodeOf(!gap && unfolded.length === 0);
  } finally {
    await db.close();
  }
}

function describeGap({ gapAt, trimmedUntil }: Rebuilt): string | undefined {
  if (gapAt === null) return undefined;
  if (!trimmedUntil) return `Stopped at a gap: Kafka lacks position ${gapAt}, so the events after it are not restored.`;
  return (
    `Stopped at a gap: Kafka has dropped old events, the first at position ${gapAt} and the last at ${trimmedUntil}. ` +
    `Restore a backup that reaches position ${trimmedUntil} and run this again, or go on under another --kafka-topic-prefix.`
  );
}

async function existingKeys(options: StoreOptions, logger: Logger): Promise<Keyring> {
  const file = options.keysFile ?? (options.databaseUrl ? undefined : join(options.dataDir, 'keys.json'));
  const keys = file ? await fileKeyStore(file).read() : await keysInCluster(options, logger);
  if (keys !== null) return new Keyring(keys);
  const place = file ?? `the Secret ${options.scope.controlNamespace}/synclog-keys`;
  throw new Error(`The log's keys are not in ${place}. Restore them from your backup, or give --keys-file.`);
}

async function keysInCluster({ kubeconfig, scope }: StoreOptions, logger: Logger): Promise<string | null> {
  const clusters = new Clusters({ kubeconfig, readOnly: true, logger });
  try {
    return await clusterKeyStore(clusters.local, scope.controlNamespace, { mayCreate: false }).read();
  } finally {
    clusters.close();
  }
}
