import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Envelope } from '../../domain/events/envelope.js';
import { canonicalJson } from '../../lib/json.js';
import { type Blob, blobDigest } from '../../infra/log/blobs.js';
import { parseAs } from '../../infra/log/envelope-schema.js';
import { AnyHeader, BUNDLE_VERSIONS, type BundleHeader, BundleRecord } from './bundle-format.js';
import { Chains } from './chains.js';
import {
  checkSignature,
  type Signed,
  type Signer,
  type Trust,
  trustIn,
  withHandOvers,
} from '../../infra/log/signing.js';
import { Findings, type Verdict } from './verdict.js';

const MAX_LINE_BYTES = 128 * 1024 * 1024;
const NEWLINE = 0x0a;

export interface BundleOptions {
  /** The PEM that must have signed it. */
  publicKey?: string;
}

export interface Bundle {
  header: BundleHeader;
  /** By position. */
  events: Envelope[];
  blobs: Map<string, Blob>;
  redacted: Set<string>;
  verdict: Verdict;
}

export class DamagedBundleError extends Error {
  constructor(
    file: string,
    readonly verdict: Verdict,
  ) {
    super(`${file} does not verify. ${verdict.problems[0]?.message}`);
  }
}

/** Needs nothing but the file, and holds one line of it at a time. */
export function verifyBundle(file: string, options: BundleOptions = {}): Promise<Verdict> {
  return scanBundle(file, options, () => undefined);
}

/** All of a bundle in memory, if it verifies. */
export async function readBundle(file: string, options: BundleOptions = {}): Promise<Bundle> {
  let header: BundleHeader | undefined;
  const events: Envelope[] = [];
  const blobs = new Map<string, Blob>();
  const redacted = new Set<string>();
  const verdict = await scanBundle(file, options, (record) => {
    if (record.kind === 'header') header = record;
    if (record.kind === 'event') events.push(record.event);
    if (record.kind === 'blob') blobs.set(record.digest, blobOf(record));
    if (record.kind === 'redacted') redacted.add(record.digest);
  });
  if (!verdict.ok || !header) throw new DamagedBundleError(file, verdict);
  return { header, events: events.sort((a, b) => a.position - b.position), blobs, redacted, verdict };
}

type RecordOf<Kind> = Extract<BundleRecord, { kind: Kind }>;

function blobOf({ digest, salt, encoding, content }: RecordOf<'blob'>): Blob {
  return { digest, salt: Buffer.from(salt, 'hex'), bytes: Buffer.from(content, encoding) };
}

export async function scanBundle(
  file: string,
  options: BundleOptions,
  take: (record: BundleRecord) => void,
): Promise<Verdict> {
  const verifier = new BundleVerifier(file, trustIn(options.publicKey));
  const redacted: string[] = [];
  for await (const line of lines(file)) {
    const record = verifier.add(line);
    if (!record) return verifier.findings.verdict();
    if (record.kind === 'redacted') redacted.push(record.digest);
    take(record);
  }
  return { ...verifier.end(), ...(redacted.length > 0 && { redacted }) };
}

/** With their line ends, byte for byte, since the seal covers those too. */
async function* lines(file: string): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start) + 1) > 0; start = end) {
      yield Buffer.concat([...pieces, chunk.subarray(start, end)]);
      [pieces, size] = [[], 0];
    }
    pieces.push(chunk.subarray(start));
    size += chunk.length - start;
    if (size > MAX_LINE_BYTES) throw new Error(`${file} is not a bundle: it has a line of over 128 MiB.`);
  }
  if (size > 0) yield Buffer.concat(pieces);
}

class BundleVerifier {
  readonly findings = new Findings();
  private readonly chains = new Chains(this.findings, false);
  private readonly content = createHash('sha256');
  private line = 0;
  private log: string | undefined;
  private signer: Signer | undefined;
  private sealed = false;
  /** Streams with events that no signed head has covered yet. */
  private readonly unsigned = new Set<string>();

  constructor(
    private readonly file: string,
    private trust: Trust,
  ) {}

  /** Gives nothing if there is no sense in reading on. */
  add(bytes: Buffer): BundleRecord | undefined {
    const text = bytes.toString();
    if (++this.line === 1) this.checkVersion(text);
    const record = parseAs(BundleRecord, text);
    if (!record || this.sealed || (record.kind === 'header') !== (this.line === 1)) {
      const problem = this.line === 1 ? 'is not the header of a bundle' : 'is cut, damaged or out of place';
      this.findings.report(null, `Line ${this.line} ${problem}.`);
      return undefined;
    }
    if (record.kind === 'header') [this.log, this.trust] = [record.log, withHandOvers(this.trust, record.handOvers)];
    if (record.kind === 'event') this.checkEvent(record.event);
    if (record.kind === 'blob') this.checkBlob(blobOf(record));
    if (record.kind === 'head') this.checkHead(record);
    if (record.kind === 'seal') this.checkSeal(record, text);
    else this.content.update(bytes);
    return record;
  }

  end(): Verdict {
    if (!this.sealed) this.findings.report(null, `The bundle is cut: it ends after line ${this.line}, without a seal.`);
    for (const stream of this.unsigned) this.findings.report(null, `Stream ${stream} has no signed head.`);
    return this.findings.verdict();
  }

  private checkVersion(text: string): void {
    const version = parseAs(AnyHeader, text)?.version ?? BUNDLE_VERSIONS.plain;
    if (Object.values(BUNDLE_VERSIONS).includes(version)) return;
    throw new Error(
      `${this.file} is a bundle of version ${version}, and this synclog reads up to ${BUNDLE_VERSIONS.withHandOvers}.`,
    );
  }

  private checkEvent(event: Envelope): void {
    this.chains.add(event);
    this.unsigned.add(event.stream);
  }

  private checkBlob({ digest, salt, bytes }: Blob): void {
    this.findings.blobs++;
    if (blobDigest(salt, bytes) !== digest) this.findings.report(null, `Blob ${digest} does not match its digest.`);
  }

  private checkHead(head: RecordOf<'head'>): void {
    this.checkSigned(head, `The head of ${head.stream}`);
    this.unsigned.delete(head.stream);
    if (head.log === this.log && head.hash === this.chains.tips.get(head.stream)?.hash) return;
    const { stream, position } = head;
    this.findings.report(position, `Stream ${stream} does not end with its signed head, at position ${position}.`);
  }

  private checkSeal(seal: RecordOf<'seal'>, text: string): void {
    this.sealed = true;
    const isSigned = this.checkSigned(seal, 'The seal');
    if (seal.contentHash !== this.content.digest('hex') || text !== `${canonicalJson(seal)}\n`) {
      this.findings.report(null, 'The bundle does not match its seal: it was edited after the export.');
    } else if (isSigned) {
      this.findings.signer = this.signer ?? null;
    }
  }

  /** All signatures must be by the same key, or a retired one could seal other content around genuine heads. */
  private checkSigned(statement: Signed, name: string): boolean {
    let signer = checkSignature(statement, this.trust, this.log);
    if ('keyId' in signer && this.signer && signer.keyId !== this.signer.keyId)
      signer = { problem: `is signed by key ${signer.keyId}, not ${this.signer.keyId}` };
    if ('problem' in signer) this.findings.report(null, `${name} ${signer.problem}.`);
    else this.signer ??= signer;
    return !('problem' in signer);
  }
}
