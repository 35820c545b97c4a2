import type { Follower } from '../log/event-log.js';
import { holdLease } from '../log/leases.js';
import { untilAborted } from '../../lib/pause.js';
import type { Store } from '../log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { Transport } from './transport.js';

/** Without Kafka, the worker that holds a lease owns every stream, and any others stand by. */
export function inProcessTransport({ db, log }: Store, logger: Logger): Transport {
  return {
    subscribe(subscriber) {
      let follower: Follower | undefined;
      const lease = holdLease(db, 'worker', logger, async (_grant, lost) => {
        const following = log.follow(await log.head(), (events) => subscriber.deliver(events));
        try {
          follower = following;
          subscriber.assignmentChanged();
          await untilAborted(lost);
        } finally {
          follower = undefined;
          await following.stop();
        }
        subscriber.assignmentChanged();
      });
      return {
        owns: () => follower !== undefined && lease.active,
        ready: () => true,
        lag: () => follower?.lag ?? 0,
        stop: () => lease.stop(),
      };
    },
  };
}
