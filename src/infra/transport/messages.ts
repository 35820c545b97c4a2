import type { IHeaders, Message } from 'kafkajs';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Blob } from '../log/blobs.js';
import { EnvelopeSchema, parseAs } from '../log/envelope-schema.js';
import { eventHash } from '../log/hash.js';
import { retiredBy } from '../log/keys-in-use.js';
import type { Keyring } from '../keys/keyring.js';

const CHUNK_BYTES = 512 * 1024;
const SOURCE = 'urn:synclog:';
const BLOB_KEY = /^(sha256:[0-9a-f]{64})\/(?:(\d{1,3})|stream\/(.+))$/;

export interface Received {
  key: Buffer | null;
  value: Buffer | null;
  headers?: IHeaders;
}

export interface BlobLink {
  digest: string;
  stream: string;
  position: number;
}

/** The log that messages belong to, and the keys that vouch for them. */
export interface Sender {
  log: string;
  keyring: Keyring;
}

function header(message: Received, name: string): string {
  return message.headers?.[name]?.toString() ?? '';
}

function vouch({ log, keyring }: Sender, content: string, generation?: number): IHeaders {
  return { ce_source: `${SOURCE}${log}`, synclog_mac: keyring.authenticate(`${log}:${content}`, generation) };
}

/** Anyone who can write to a topic can compute a hash, and workers act on what they read: so messages carry a MAC. */
function isVouchedFor(message: Received, sender: Sender, content: string): boolean {
  return generationOf(message, sender, content) !== undefined;
}

/** That of the keys which vouch for the message, if any do. An event's `content` is its hash. */
export function generationOf(message: Received, { log, keyring }: Sender, content: string): number | undefined {
  return keyring.generationOfMac(`${log}:${content}`, header(message, 'synclog_mac'));
}

/** The log that a message claims to be of. */
export function logOf(message: Received): string | undefined {
  const source = header(message, 'ce_source');
  return source.startsWith(SOURCE) ? source.slice(SOURCE.length) : undefined;
}

export function eventMessage(event: Envelope, sender: Sender): Message {
  const headers = {
    'content-type': 'application/json',
    ce_specversion: '1.0',
    ce_id: String(event.position),
    ce_type: event.type,
    ce_subject: event.stream,
    ce_time: event.time,
    // Whoever has only the old keys must learn of a rotation, or would take the log to end before it.
    ...vouch(sender, event.hash, retiredBy(event)),
  };
  return { key: event.stream, value: Buffer.from(JSON.stringify(event)), headers };
}

/** Undefined unless it is a whole envelope that matches its hash and, if a sender is given, is from that sender. */
export function readEvent(message: Received, sender?: Sender): Envelope | undefined {
  const event = parseAs(EnvelopeSchema, message.value?.toString() ?? '');
  if (!event || (sender && !isVouchedFor(message, sender, event.hash))) return undefined;
  try {
    return eventHash(event) === event.hash ? event : undefined;
  } catch {
    // Nested too deeply to hash.
    return undefined;
  }
}

/** An event that the log is known to have held. */
export type Mark = Pick<Envelope, 'position' | 'hash'>;

/** With the event that it ends at, so that it can stand in for that one after the events topic has been trimmed. */
export function checkpointMessage(checkpoint: { log: string }, { position, hash }: Mark, sender: Sender): Message {
  const mark = `${position}:${hash}`;
  const headers = { synclog_event: mark, ...vouch(sender, `checkpoint:${mark}`) };
  return { key: checkpoint.log, value: JSON.stringify(checkpoint), headers };
}

export function readCheckpointMark(message: Received, sender?: Sender): Mark | undefined {
  const [mark, position, hash] = /^(\d{1,15}):([0-9a-f]{64})$/.exec(header(message, 'synclog_event')) ?? [];
  if (!hash || (sender && !isVouchedFor(message, sender, `checkpoint:${mark}`))) return undefined;
  return { position: Number(position), hash };
}

function chunkKeys(digest: string, size: number): string[] {
  return Array.from({ length: Math.max(Math.ceil(size / CHUNK_BYTES), 1) }, (_, index) => `${digest}/${index}`);
}

export function chunkMessages({ digest, salt, bytes }: Blob, sender: Sender): Message[] {
  const keys = chunkKeys(digest, bytes.length);
  const whole = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const about = { synclog_chunks: String(keys.length), synclog_salt: Buffer.from(salt).toString('hex') };
  return keys.map((key, index) => ({
    key,
    value: whole.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES),
    headers: { ...about, ...vouch(sender, `${key}:chunk`) },
  }));
}

export function tombstones(digest: string, size: number, sender: Sender): Message[] {
  return chunkKeys(digest, size).map((key) => ({ key, value: null, headers: vouch(sender, `${key}:tombstone`) }));
}

/** Links decide who may read a blob, so they are published, and not guessed from digests that a user could have typed. */
export function linkMessage({ digest, stream, position }: BlobLink, sender: Sender): Message {
  const key = `${digest}/stream/${stream}`;
  return { key, value: String(position), headers: vouch(sender, `${key}:${position}`) };
}

export interface Chunk {
  digest: string;
  index: number;
  count: number;
  salt: Buffer;
  bytes: Buffer;
}

export type BlobPart =
  ({ kind: 'chunk' } & Chunk) | ({ kind: 'link' } & BlobLink) | { kind: 'tombstone'; digest: string };

export function readBlobPart(message: Received, sender?: Sender): BlobPart | undefined {
  const [key, digest, index, stream] = BLOB_KEY.exec(message.key?.toString() ?? '') ?? [];
  if (!digest) return undefined;
  const vouched = (what: string | number): boolean => !sender || isVouchedFor(message, sender, `${key}:${what}`);
  if (stream) {
    const position = Number(message.value?.toString());
    return Number.isSafeInteger(position) && vouched(position) ? { kind: 'link', digest, stream, position } : undefined;
  }
  if (message.value === null) return vouched('tombstone') ? { kind: 'tombstone', digest } : undefined;
  if (!vouched('chunk')) return undefined;
  const count = Number(header(message, 'synclog_chunks'));
  const salt = Buffer.from(header(message, 'synclog_salt'), 'hex');
  return { kind: 'chunk', digest, index: Number(index), count, salt, bytes: message.value };
}
