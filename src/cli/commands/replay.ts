import type { Replay } from '../../contract/history.js';
import type { Bundle } from '../../services/audit/bundle-read.js';
import { formatRef } from '../../domain/resource.js';
import { type Client, connect } from '../client/client.js';
import { EXIT, type ExitCode, exitCodeOf } from '../exit.js';
import { clock, count, present, toJson } from '../output/format.js';
import { printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';
import { readTextFile } from '../files.js';
import type { OutputFlags } from './applications.js';

export interface ReplayFlags extends OutputFlags {
  bundle?: string;
  publicKey?: string;
  againstCluster?: true;
}

const CODES: Record<Replay['verdict'], ExitCode> = {
  match: EXIT.fine,
  differs: EXIT.failed,
  'rules-changed': EXIT.trouble,
  incomplete: EXIT.trouble,
};

export async function replay(id: string | undefined, flags: ReplayFlags): Promise<ExitCode> {
  if (flags.bundle) return replayBundle(flags.bundle, id, flags);
  if (flags.publicKey) throw new Error('--public-key needs --bundle.');
  if (id === undefined) throw new Error('Name an operation, or give --bundle.');
  const client = await connect(flags);
  if (flags.againstCluster) return repeatDryRuns(client, id, flags);
  const result = await client.call('replay', { params: { id } });
  await present(flags.output, result, printReplay);
  return CODES[result.verdict];
}

async function replayBundle(file: string, prefix: string | undefined, flags: ReplayFlags): Promise<ExitCode> {
  const [{ DamagedBundleError, readBundle }, { replayOperation }] = await Promise.all([
    import('../../services/audit/bundle-read.js'),
    import('../../services/audit/replay.js'),
  ]);
  const publicKey = flags.publicKey && readTextFile(flags.publicKey);
  const bundle = await readBundle(file, { publicKey }).catch((error: unknown) => {
    if (!(error instanceof DamagedBundleError)) throw error;
    note(error.message);
  });
  if (!bundle) return EXIT.failed;

  const results: Replay[] = [];
  for (const { id, stream } of operationsIn(bundle, prefix)) {
    const events = bundle.events.filter((event) => event.stream === stream);
    results.push(await replayOperation(events, id, (digest) => Promise.resolve(bundle.blobs.get(digest)?.bytes)));
  }
  const [only] = results;
  if (only && results.length === 1) await present(flags.output, only, printReplay);
  else await present(flags.output, results, printReplays);
  const codes = results.map(({ verdict }) => CODES[verdict]);
  return codes.includes(EXIT.failed) ? EXIT.failed : (codes.find(Boolean) ?? EXIT.fine);
}

/** Those that the bundle holds from their start. */
function operationsIn({ events, header }: Bundle, prefix: string | undefined): { id: string; stream: string }[] {
  const wanted = prefix ?? ('operation' in header.selection ? header.selection.operation : '');
  const operations = events.flatMap(({ type, operation: id, stream }) =>
    type === 'OperationStarted' && id?.startsWith(wanted) ? { id, stream } : [],
  );
  if (operations.length === 0) throw new Error(`The bundle holds no operation${wanted && ` ${wanted}`} to replay.`);
  if (wanted && operations.length > 1)
    throw new Error(`More than one operation in the bundle begins with "${wanted}".`);
  return operations;
}

function printReplay({ steps, verdict, message, difference }: Replay): void {
  printTable(steps, {
    POSITION: ({ position }) => position,
    TIME: ({ time }) => clock(time),
    STEP: ({ kind, matches }) => (kind === 'input' ? 'input' : matches === false ? 'DIFFERS' : 'decision'),
    TYPE: ({ type }) => type,
    DETAIL: ({ summary }) => summary,
  });
  if (difference) {
    print(`\nRecorded at position ${difference.position}:\n${toJson(difference.recorded, 2)}`);
    print(`\nDecided now:\n${toJson(difference.decided, 2)}`);
  }
  print(`\n${message}`, verdict === 'match' ? 'green' : 'red');
}

function printReplays(results: Replay[]): void {
  printTable(results, {
    OPERATION: ({ operation }) => operation,
    VERDICT: ({ verdict }) => verdict,
    DECISIONS: ({ decisions }) => decisions,
    MESSAGE: ({ verdict, message }) => (verdict === 'match' ? '' : message),
  });
  const matching = results.filter(({ verdict }) => verdict === 'match').length;
  print(`\n${matching} of ${count(results.length, 'operation')} match the record.`);
}

async function repeatDryRuns(client: Client, id: string, flags: ReplayFlags): Promise<ExitCode> {
  const answer = await client.call('repeatDryRuns', { params: { id } });
  const amount = (result: string): number => answer.results.filter((item) => item.result === result).length;
  await present(flags.output, answer, ({ results }) => {
    printTable(results, {
      RESOURCE: ({ resource }) => formatRef(resource),
      'DRY-RUN': ({ result }) => result,
      MESSAGE: ({ message }) => message,
    });
    const unchecked =
      amount('deferred') > 0 ? ` ${count(amount('deferred'), 'resource')} cannot be checked before a real sync.` : '';
    const verdict =
      amount('failed') > 0 ? `It would fail now, on ${count(amount('failed'), 'resource')}.` : 'Its dry-runs pass now.';
    print(`\n${verdict}${unchecked}`);
  });
  return exitCodeOf(amount('failed') === 0);
}
