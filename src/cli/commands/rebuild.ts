import { rebuildProjections } from '../../streams/projections/rebuild.js';
import { createLogger } from '../../lib/logger.js';
import type { Rebuilt } from '../../infra/transport/rebuild.js';
import { openExistingStore } from '../existing-store.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { count } from '../output/format.js';
import { note, print } from '../output/terminal.js';
import { type StoreFlags, storeOptionsOf } from '../server-options.js';

export interface RebuildFlags extends StoreFlags {
  fromKafka?: true;
  full?: true;
}

export async function rebuild(flags: RebuildFlags): Promise<ExitCode> {
  const options = storeOptionsOf(flags);
  const { kafka } = options;
  if (flags.fromKafka && !kafka) throw new Error('--from-kafka needs --kafka-brokers.');
  const logger = createLogger(options.logLevel);
  const store = await openExistingStore(options, logger, { mayBeNew: flags.fromKafka });
  const { db, keyring } = store;
  try {
    let gap: string | undefined;
    if (flags.fromKafka && kafka) {
      const { rebuildFromKafka } = await import('../../infra/transport/rebuild.js');
      const rebuilt = await rebuildFromKafka(kafka, db, logger, keyring);
      print(`Restored ${count(rebuilt.events, 'event')} and ${count(rebuilt.blobs, 'blob')} from Kafka.`);
      gap = describeGap(rebuilt);
    }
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
