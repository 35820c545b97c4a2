import { hash } from 'node:crypto';
import type { Envelope } from '../../domain/events/envelope.js';
import { canonicalJson } from '../../lib/json.js';

export const ZERO_HASH = '0'.repeat(64);

/** The database's `append_to_stream` computes the same. `data` is the canonical text, for callers that have it. */
export function eventHash(event: Omit<Envelope, 'hash'>, data = canonicalJson(event.data)): string {
  const text = JSON.stringify;
  return hash(
    'sha256',
    `${event.previousHash}:${event.position}:${event.version}:` +
      `{"actor":${text(event.actor)},"data":${data},"operation":${text(event.operation)},"schema":${text(event.schema)},` +
      `"stream":${text(event.stream)},"time":${text(event.time)},"type":${text(event.type)}}`,
  );
}
