import type { Envelope } from '../../src/domain/events/envelope.js';
import type { Subscription, Transport } from '../../src/infra/transport/transport.js';

export interface Worker extends Subscription {
  events: Envelope[];
  changes: () => number;
}

export function subscribe(transport: Transport): Worker {
  const events: Envelope[] = [];
  let changes = 0;
  const subscription = transport.subscribe({
    deliver: (delivered) => void events.push(...delivered),
    assignmentChanged: () => void changes++,
  });
  return Object.assign(subscription, { events, changes: () => changes });
}
