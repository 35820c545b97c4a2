import type { Message, Producer } from 'kafkajs';
import { latestCheckpoint } from '../log/checkpoints.js';
import { redactedBy } from '../log/redact.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { readInPortions, sizeOfBlob } from '../log/blobs.js';
import type { Store } from '../log/store.js';
import {
  type BlobLink,
  checkpointMessage,
  chunkMessages,
  eventMessage,
  linkMessage,
  type Sender,
  tombstones,
} from './messages.js';
import { MAX_SEND_BYTES, type TopicNames } from './topics.js';

/** Room for a message's key, headers and framing. */
const MESSAGE_OVERHEAD_BYTES = 2000;

// `+ 0` keeps the planner from walking all links by position in search of the digest.
const NEW_LINKS = `
  SELECT link.digest, link.stream, link.position, ${sizeOfBlob('link.digest')} AS size,
         NOT EXISTS (SELECT FROM stream_blobs WHERE digest = link.digest AND position + 0 < link.position) AS first
  FROM stream_blobs link
  WHERE link.position BETWEEN $1 AND $2`;

/** Turns the log into messages. It makes one send at a time, which keeps each stream in order. */
export class Publisher {
  private checkpointed = 0;

  constructor(
    private readonly producer: Producer,
    private readonly topics: TopicNames,
    private readonly store: Store,
    private readonly sender: Sender,
  ) {}

  /** `events` are a run of the log. A reader who has one of them finds its blobs already there. */
  async publish(events: Envelope[]): Promise<void> {
    await this.publishBlobs(events[0]?.position ?? 0, events.at(-1)?.position ?? 0);
    if (events.some(redactedBy)) await this.publishTombstones();
    const messages = events.map((event) => eventMessage(event, this.sender));
    await this.send(this.topics.events, messages);
  }

  /** For every redacted blob. They are few, and a repeated tombstone also undoes a stale relay's late chunk. */
  async publishTombstones(): Promise<void> {
    const redacted = await this.store.db.query<{ digest: string; size: number }>(
      `SELECT digest, size FROM blobs WHERE digest IN (SELECT data->>'digest' FROM events WHERE type = 'BlobRedacted')`,
    );
    const messages = redacted.flatMap(({ digest, size }) => tombstones(digest, size, this.sender));
    await this.send(this.topics.blobs, messages);
  }

  async publishCheckpoint(): Promise<void> {
    const checkpoint = await latestCheckpoint(this.store);
    if (checkpoint.position === this.checkpointed) return;
    const [last] = await this.store.log.readAll({ after: checkpoint.position - 1, limit: 1 });
    if (!last) throw new Error(`The log has no event at position ${checkpoint.position}.`);
    await this.send(this.topics.checkpoints, [checkpointMessage(checkpoint, last, this.sender)]);
    this.checkpointed = checkpoint.position;
  }

  private async publishBlobs(from: number, until: number): Promise<void> {
    const links = await this.store.db.query<BlobLink & { size: number; first: boolean }>(NEW_LINKS, [from, until]);
    const fresh = links.filter(({ first }) => first);
    // Links ride with the first blobs, so that the usual small run takes one send.
    const unsent = links.map((link) => linkMessage(link, this.sender));
    for await (const blobs of readInPortions(this.store.db, fresh)) {
      const chunks = blobs.flatMap((blob) => chunkMessages(blob, this.sender));
      await this.send(this.topics.blobs, chunks.concat(unsent.splice(0)));
    }
    await this.send(this.topics.blobs, unsent);
  }

  private async send(topic: string, all: Message[]): Promise<void> {
    let messages: Message[] = [];
    let bytes = 0;
    for (const message of all) {
      const size = (message.value?.length ?? 0) + MESSAGE_OVERHEAD_BYTES;
      if (bytes + size > MAX_SEND_BYTES) {
        await this.producer.send({ topic, messages });
        [messages, bytes] = [[], 0];
      }
      messages.push(message);
      bytes += size;
    }
    if (messages.length > 0) await this.producer.send({ topic, messages });
  }
}
