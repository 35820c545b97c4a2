import { SYSTEM_STREAM } from '../../domain/streams.js';
import { logOf, type Mark, readCheckpointMark, readEvent, type Received, type Sender } from './messages.js';
import { partitionOf } from './partitions.js';
import type { Span, TopicReader } from './topic-reader.js';
import type { TopicNames } from './topics.js';

/** The log that wrote to the topic first. A stray message of another log, later on, does not change that. */
export async function ownerOf(events: TopicReader, topics: TopicNames): Promise<string | undefined> {
  const system = events.spanOf(partitionOf(SYSTEM_STREAM));
  if (!system) return undefined;
  const ofEvent = (message: Received): string | undefined => readEvent(message) && logOf(message);
  if (system.start === 0) return firstIn(events, [system], ofEvent);

  // The log's first event has been trimmed away, and the checkpoints are kept for longer.
  const checkpoints = await events.reopen(topics.checkpoints);
  const ofCheckpoint = (message: Received): string | undefined => readCheckpointMark(message) && logOf(message);
  return (await firstIn(checkpoints, checkpoints.spans, ofCheckpoint)) ?? firstIn(events, events.spans, ofEvent);
}

/** The last event of ours in each partition that still has one, by partition. */
export async function newestEvents(events: TopicReader, sender: Sender): Promise<Map<number, Mark>> {
  const newest = new Map<number, Mark>();
  for (const span of events.spans) {
    const event = await lastIn(events, span, (message) => readEvent(message, sender));
    if (event) newest.set(span.partition, event);
  }
  return newest;
}

/** How far the log had come by its last checkpoint. Only of a trimmed topic, whose own events may no longer tell. */
export async function lastCheckpointed(
  events: TopicReader,
  topics: TopicNames,
  sender: Sender | undefined,
): Promise<Mark | undefined> {
  if (!events.isTrimmed) return undefined;
  const checkpoints = await events.reopen(topics.checkpoints);
  const span = checkpoints.spanOf(0);
  return span && lastIn(checkpoints, span, (message) => readCheckpointMark(message, sender));
}

type Read<T> = (message: Received) => T | undefined;

async function firstIn<T>(reader: TopicReader, spans: Span[], read: Read<T>): Promise<T | undefined> {
  for (const span of spans) {
    for await (const messages of reader.read(span)) {
      const first = messages.find((message) => read(message) !== undefined);
      if (first) return read(first);
    }
  }
  return undefined;
}

/** Looks back from the partition's end, further each time. */
async function lastIn<T>(reader: TopicReader, span: Span, read: Read<T>): Promise<T | undefined> {
  for (let end = span.end, count = 1; end > span.start; end -= count, count *= 8) {
    let last: T | undefined;
    for await (const messages of reader.read({ ...span, start: Math.max(end - count, span.start), end })) {
      for (const message of messages) last = read(message) ?? last;
    }
    if (last) return last;
  }
  return undefined;
}
