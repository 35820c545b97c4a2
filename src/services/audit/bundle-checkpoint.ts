import type { Envelope } from '../../domain/events/envelope.js';
import type { HandOver } from '../../domain/events/keys.js';
import { type Checkpoint, extendRunningHash } from '../../infra/log/checkpoints.js';
import { ZERO_HASH } from '../../infra/log/hash.js';
import { checkSignature, trustIn, withHandOvers } from '../../infra/log/signing.js';
import type { BundleRecord } from './bundle-format.js';
import { type BundleOptions, scanBundle } from './bundle-read.js';
import type { Problem, Verdict } from './verdict.js';

export interface CheckedBundle extends Verdict {
  /** The checkpoint's position. */
  checkpoint: number;
  /** How many of the bundle's events lie up to there. */
  covered: number;
}

const ADVICE = 'Save the checkpoint first, and then export with --hashes.';

/**
 * Verifies a bundle, and that its events are the ones which a checkpoint's running hash covers. That takes the hash of
 * every event in between, so it throws for a part of the log that was exported without them.
 */
export async function verifyBundleAgainst(
  file: string,
  checkpoint: Checkpoint,
  options: BundleOptions = {},
): Promise<CheckedBundle> {
  const tie = new Tie(checkpoint.position);
  const verdict = await scanBundle(file, options, (record) => tie.take(record));
  const { position } = checkpoint;
  const failed = (...problems: Problem[]): CheckedBundle => ({
    ...verdict,
    ok: false,
    problems: [...verdict.problems, ...problems],
    checkpoint: position,
    covered: 0,
  });
  if (!verdict.ok) return failed();
  const trust = { keyId: verdict.signer?.keyId, ...trustIn(options.publicKey) };
  const signer = checkSignature(checkpoint, withHandOvers(trust, tie.handOvers));
  if ('problem' in signer)
    return failed({ position, message: `The checkpoint of position ${position} ${signer.problem}.` });
  if (checkpoint.log !== tie.log)
    return failed({ position: null, message: `The checkpoint is of another log (${checkpoint.log}).` });
  if (tie.own.size === 0)
    throw new Error(`The checkpoint ends at position ${position}, before the first event of ${file}.`);

  const runningHash = tie.runningHash();
  if (!runningHash)
    throw new Error(`${file} lacks the hashes that lead up to the checkpoint at position ${position}. ${ADVICE}`);
  if (runningHash === checkpoint.runningHash) return { ...verdict, checkpoint: position, covered: tie.own.size };
  return failed({
    position,
    message: `The checkpoint does not match: the log was rewritten at or before position ${position}.`,
  });
}

/** Follows the running hash up to a position. Wherever the bundle has the event itself, it is that one's hash which counts. */
class Tie {
  log: string | undefined;
  handOvers: HandOver[] | undefined;
  readonly own = new Map<number, Envelope['hash']>();
  private reached = 0;
  private running = ZERO_HASH;
  private hasHashes = false;
  private events = 0;
  /** How many of them the running hash has taken in. */
  private followed = 0;

  constructor(private readonly until: number) {}

  take(record: BundleRecord): void {
    if (record.kind === 'header') [this.log, this.handOvers] = [record.log, record.handOvers];
    if (record.kind === 'event' && record.event.position <= this.until) this.addEvent(record.event);
    if (record.kind !== 'hashes') return;
    if (!this.hasHashes) [this.reached, this.running] = [record.after, record.runningHash];
    this.hasHashes = true;
    if (record.after === this.reached) for (const hash of record.hashes) this.extend(hash);
  }

  /** Undefined if a hash is lacking, or an event lies outside those that were followed. */
  runningHash(): string | undefined {
    if (!this.hasHashes) for (let hash; (hash = this.own.get(this.reached + 1));) this.extend(hash);
    return this.reached === this.until && this.followed === this.events ? this.running : undefined;
  }

  private addEvent({ position, hash }: Envelope): void {
    this.own.set(position, hash);
    this.events++;
  }

  private extend(listed: string): void {
    if (this.reached >= this.until) return;
    const own = this.own.get(++this.reached);
    if (own) this.followed++;
    this.running = extendRunningHash(this.running, own ?? listed);
  }
}
