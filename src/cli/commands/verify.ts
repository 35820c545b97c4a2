import type { Verification } from '../../contract/audit.js';
import { verifyBundleAgainst } from '../../services/audit/bundle-checkpoint.js';
import { verifyBundle } from '../../services/audit/bundle-read.js';
import { Checkpoint, parseCheckpoint } from '../../infra/log/checkpoints.js';
import { joinKubeAudit, type KubeAuditReport, type UnannouncedWrite } from '../../services/audit/kube-audit.js';
import { checkSignature, type Signer, trustIn, withHandOvers } from '../../infra/log/signing.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { INTENT_TYPES } from '../../domain/events/intents.js';
import { type Client, connect, RefusedError } from '../client/client.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { readTextFile } from '../files.js';
import { count, dateTime, present } from '../output/format.js';
import { printTable } from '../output/table.js';
import { oneLine, print } from '../output/terminal.js';
import type { OutputFlags } from './applications.js';

export interface VerifyFlags extends OutputFlags {
  bundle?: string;
  checkpoint?: string;
  publicKey?: string;
  kubeAudit?: string;
  kubeUser?: string[];
}

interface Report extends Verification {
  signer: Signer | null;
  checkpoint?: number;
  /** Of a bundle's events, by the checkpoint. */
  covered?: number;
  redacted?: string[];
  kubeAudit?: KubeAuditReport;
}

const REASONS: Record<UnannouncedWrite['reason'], string> = {
  NoIntent: 'no intent has its audit id',
  OtherIntent: 'its audit id is that of another write',
  Repeated: 'its intent had been sent already',
};

export async function verify(flags: VerifyFlags): Promise<ExitCode> {
  if (flags.kubeUser && !flags.kubeAudit) throw new Error('--kube-user needs --kube-audit.');
  const publicKey = flags.publicKey && readTextFile(flags.publicKey);
  const report = flags.bundle ? await verifyFile(flags.bundle, flags, publicKey) : await verifyLog(flags, publicKey);
  await present<Report>(flags.output, report, () =>
    printReport(flags.bundle ? 'The bundle' : 'The log', report, trustIn(publicKey).keyId),
  );
  return exitCodeOf(report.ok);
}

function verifyFile(file: string, { checkpoint }: VerifyFlags, publicKey: string | undefined): Promise<Report> {
  return checkpoint
    ? verifyBundleAgainst(file, readCheckpoint(checkpoint), { publicKey })
    : verifyBundle(file, { publicKey });
}

async function verifyLog(flags: VerifyFlags, publicKey: string | undefined): Promise<Report> {
  const trust = trustIn(publicKey);
  const saved = flags.checkpoint ? readCheckpoint(flags.checkpoint) : undefined;
  const client = await connect(flags);
  // A key alone asks whether this server signs with it.
  const checkpoint = saved ?? (publicKey ? await latestCheckpoint(client) : undefined);
  const verification = await client.call('verify', { body: { checkpoint, publicKey } }, { silenceMs: 0 });

  // The signature is checked here too: whether the key is the trusted one is not for the server to say.
  const handOvers = checkpoint && (await client.call('publicKey')).handOvers;
  const signer = checkpoint && checkSignature(checkpoint, withHandOvers(trust, handOvers));
  const isForged = signer !== undefined && 'problem' in signer;
  const problems =
    isForged && verification.ok
      ? [{ position: null, message: `The checkpoint ${signer.problem}.` }]
      : verification.problems;
  const kubeAudit = flags.kubeAudit ? await joinWithIntents(client, flags.kubeAudit, flags.kubeUser) : undefined;
  const isUnsigned = publicKey !== undefined && !checkpoint;
  const ok = verification.ok && !isForged && !isUnsigned && kubeAudit?.ok !== false;
  return {
    ...verification,
    ok,
    problems,
    signer: isForged ? null : (signer ?? null),
    checkpoint: checkpoint?.position,
    kubeAudit,
  };
}

/** A server refuses to sign a damaged log. The verdict that follows names the damage. */
async function latestCheckpoint(client: Client): Promise<Checkpoint | undefined> {
  try {
    return Checkpoint.parse(await client.call('checkpoint', {}, { silenceMs: 0 }));
  } catch (error) {
    if (error instanceof RefusedError && error.status === 400) return undefined;
    throw error;
  }
}

function readCheckpoint(file: string): Checkpoint {
  const text = readTextFile(file);
  try {
    return parseCheckpoint(text);
  } catch (cause) {
    throw new Error(`${file}: ${(cause as Error).message}`, { cause });
  }
}

async function joinWithIntents(client: Client, file: string, users: string[] | undefined): Promise<KubeAuditReport> {
  async function* intents(): AsyncGenerator<Envelope> {
    for await (const page of client.pages('listEvents', { type: [...INTENT_TYPES] })) yield* page;
  }
  const { controlNamespace } = await client.call('whoami');
  const report = await joinKubeAudit(file, intents(), { users, namespace: controlNamespace });
  if (report.users.length > 0) return report;
  throw new Error(`${file} holds no write that synclog announced, so its user is not known. Name it with --kube-user.`);
}

function printReport(subject: string, report: Report, trustedId: string | undefined): void {
  const { events, problems, signer, checkpoint, covered, redacted = [], kubeAudit } = report;
  if (problems.length === 0) {
    const agreement = checkpoint === undefined ? '' : `, in agreement with the checkpoint at position ${checkpoint}`;
    print(`${subject} verifies: ${count(events, 'event')}${agreement}.`, 'green');
    if (covered !== undefined && covered < events)
      print(`The checkpoint covers ${covered} of them. The others came after it.`, 'yellow');
  } else {
    print(`${subject} does not verify:`, 'red');
    for (const { message } of problems) print(`  ${oneLine(message)}`);
  }
  for (const digest of redacted) print(`Blob ${digest} was redacted before the export, and is not in it.`, 'yellow');
  if (signer?.verified && signer.keyId !== trustedId)
    print(`Signed by the key ${signer.keyId}, which a signed hand-over ties to the one that you gave (${trustedId}).`);
  else if (signer?.verified) print(`Signed by the key that you gave (${signer.keyId}).`);
  else if (signer)
    print(
      `The signer is unverified: the key ${signer.keyId} could be anybody's. Give --public-key to check it.`,
      'yellow',
    );
  if (kubeAudit) printKubeAudit(kubeAudit);
}

function printKubeAudit({ users, announced, exempt, unannounced }: KubeAuditReport): void {
  const tally = `${announced} announced, ${exempt} exempt, ${unannounced.length} unannounced`;
  print(
    oneLine(`Writes by ${users.join(', ')} in the API server's audit log: ${tally}.`),
    unannounced.length > 0 ? 'red' : 'green',
  );
  printTable(unannounced, {
    TIME: ({ time }) => dateTime(time),
    VERB: ({ verb }) => verb,
    RESOURCE: ({ resource, group, subresource }) =>
      `${resource}${group && `.${group}`}${subresource && `/${subresource}`}`,
    NAME: ({ namespace, name }) => [namespace, name].filter(Boolean).join('/'),
    CODE: ({ code }) => code,
    'AUDIT ID': ({ auditId }) => auditId,
    PROBLEM: ({ reason }) => REASONS[reason],
  });
}
