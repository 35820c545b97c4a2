import type { Envelope } from '../../domain/events/envelope.js';
import { textAt } from '../../lib/json.js';
import type { Queryable } from '../../infra/log/database.js';
import { ZERO_HASH } from '../../infra/log/hash.js';
import { readHead, readPages } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import { Chains, type Tip } from './chains.js';
import { type Checkpoint, extendRunningHash, storedCheckpoint } from '../../infra/log/checkpoints.js';
import { catchUpKeys } from '../../infra/log/keys-in-use.js';
import { checkSignature, type Trust, trustIn, trustOf, withHandOvers } from '../../infra/log/signing.js';
import { Findings, type Verdict } from './verdict.js';
import { verifyArchive } from './verify-archive.js';
import { verifyBlobs } from './verify-blobs.js';
import { verifyProjections } from './verify-projections.js';
import { verifySnapshots } from './verify-snapshots.js';

export interface VerifyOptions {
  /** One that was saved earlier, out of the database administrator's reach. */
  checkpoint?: Checkpoint;
  /** The PEM that must have signed it. */
  publicKey?: string;
}

/**
 * Checks a whole log, given in order from position 1. It needs no database, so an auditor can run it on events that a
 * server sent, and holds one hash for each stream.
 */
export async function verifyEvents(
  events: AsyncIterable<Envelope> | Iterable<Envelope>,
  { checkpoint, publicKey }: VerifyOptions = {},
): Promise<Verdict> {
  const verifier = new LogVerifier();
  const trust = trustIn(publicKey);
  if (checkpoint) verifier.expect(checkpoint, 'The checkpoint', trust);
  for await (const event of events) verifier.add(event);
  verifier.end(0);
  return verifier.findings.verdict();
}

/** As `verifyEvents`, and also checks the blobs, the history's tables and the snapshots, and the log against the store's counters and its last checkpoint. */
export async function verifyLog(store: Store, options: VerifyOptions = {}): Promise<Verdict> {
  const { db, keyring } = store;
  const verifier = new LogVerifier();
  const { findings } = verifier;
  const stored = await storedCheckpoint(db);
  await catchUpKeys(store);
  if (stored?.checkpoint)
    verifier.expect(stored.checkpoint, 'The stored checkpoint', trustOf(keyring), stored.position);
  else if (stored)
    findings.report(stored.position, `The stored checkpoint of position ${stored.position} has been edited.`);
  findings.signer = null;
  const trust = withHandOvers(trustIn(options.publicKey), keyring.handOvers);
  if (options.checkpoint) verifier.expect(options.checkpoint, 'The checkpoint', trust);

  // Without a segment, every event after it would seem to be out of place.
  if (!(await verifyArchive(store, findings))) return findings.verdict();

  const head = await readHead(db);
  for await (const page of readPages(db, Number.MIN_SAFE_INTEGER)) page.forEach((event) => verifier.add(event));
  verifier.end(head);
  await checkTips(db, verifier.chains.tips, findings);
  await verifyBlobs(db, findings);
  // Events that were tampered with may not fold, and are the graver finding.
  if (!findings.verdict().ok) return findings.verdict();
  await verifyProjections(store, findings);
  await verifySnapshots(store, findings);
  return findings.verdict();
}

class LogVerifier {
  readonly findings = new Findings();
  readonly chains = new Chains(this.findings, true);
  private readonly checkpoints: { checkpoint: Checkpoint; name: string }[] = [];
  private position = 0;
  private runningHash = ZERO_HASH;
  private log: string | undefined;

  expect(checkpoint: Checkpoint, name: string, trust: Trust, position = checkpoint.position): void {
    const signer = checkSignature(checkpoint, trust);
    if ('problem' in signer)
      return this.findings.report(position, `${name} of position ${position} ${signer.problem}.`);
    this.findings.signer = signer;
    this.checkpoints.push({ checkpoint, name });
  }

  add(event: Envelope): void {
    const { position } = event;
    if (position <= this.position) {
      this.findings.report(position, `The event at position ${position} is out of place, after ${this.position}.`);
    }
    this.reportMissingUpTo(position - 1);
    this.position = Math.max(position, this.position);
    this.chains.add(event);
    this.runningHash = extendRunningHash(this.runningHash, event.hash);
    if (position === 1) this.log = textAt(event.data, 'log');

    for (const { checkpoint, name } of this.checkpoints) {
      if (checkpoint.position !== position || checkpoint.runningHash === this.runningHash) continue;
      this.findings.report(
        position,
        `${name} does not match: the log was rewritten at or before position ${position}.`,
      );
    }
  }

  /** The log must reach `head`, and every checkpoint. */
  end(head: number): void {
    for (const { checkpoint, name } of this.checkpoints) {
      if (checkpoint.log !== this.log) this.findings.report(1, `${name} is of another log (${checkpoint.log}).`);
    }
    this.reportMissingUpTo(Math.max(head, ...this.checkpoints.map(({ checkpoint }) => checkpoint.position)));
  }

  private reportMissingUpTo(last: number): void {
    const first = this.position + 1;
    if (first === last) this.findings.report(first, `The event at position ${first} is missing.`);
    if (first < last) this.findings.report(first, `The events at positions ${first} to ${last} are missing.`);
  }
}

/** No later event vouches for a stream's last one, but the stream's row does. Rows that have moved on are passed over. */
async function checkTips(db: Queryable, tips: Map<string, Tip>, findings: Findings): Promise<void> {
  const rows = await db.query<{ stream: string; version: number; hash: string }>(
    'SELECT stream, version, hash FROM streams',
  );
  const recorded = new Map(rows.map((row) => [row.stream, row]));
  for (const [stream, { position, version, hash }] of tips) {
    const row = recorded.get(stream);
    if (row && (row.version > version || row.hash === hash)) continue;
    findings.report(position, `The event at position ${position} is not the one that was appended last to ${stream}.`);
  }
}
