// What the watcher records about an Application or a set whose events the log has lost.
import type { ApplicationState } from '../../domain/application/state.js';
import type { Draft } from '../../domain/events/index.js';
import { holdsShown, synclogThatWrote, tracesIn } from '../../domain/gap/witness.js';
import type { KubeObject } from '../../domain/resource.js';
import { applicationStream } from '../../domain/streams.js';
import { clip } from '../../lib/text.js';
import { lostUntil, unmatched } from '../../streams/gap/lost-events.js';
import { idOf, type WatchContext } from './watch-context.js';

/** For an Application that we begin to drive or to observe. Those that we drove already were checked as the process started. */
export async function eventsLostOf(
  { store, controlOptions }: WatchContext,
  application: KubeObject,
  state: ApplicationState | undefined,
): Promise<Draft[]> {
  const stream = applicationStream(idOf(application));
  const traces = tracesIn(application, controlOptions.statusManager).map((trace) => ({ stream, ...trace }));
  const until = lostUntil(await unmatched(store.db, traces), state);
  return until ? [{ type: 'EventsLost', data: { until } }] : [];
}

/** For a set that is not on record. We have written its status, so it once was. */
export function eventsLostOfSet({ controlOptions }: WatchContext, set: KubeObject): Draft[] {
  const wasOurs = synclogThatWrote(set) === controlOptions.statusManager;
  return wasOurs ? [{ type: 'EventsLost', data: { until: new Date().toISOString() } }] : [];
}

/** A pause, or a rollback that holds, must outlast its events. The status has too little of a rollback, so that becomes a pause. */
export function lostHolds(application: KubeObject, state: ApplicationState | undefined): Draft[] {
  const now = new Date().toISOString();
  const [hold] = holdsShown(application)
    .filter(({ type, message }) => message !== state?.conditions[type]?.message)
    .map(({ type, message }) => ({ type, message, until: type === 'Paused' ? endOfPause(message) : undefined }))
    .filter(({ until }) => until === undefined || until > now)
    .sort((a, b) => Number(a.until !== undefined) - Number(b.until !== undefined));
  if (!hold) return [];
  const reason = clip(`before its events were lost, ${hold.type === 'Paused' ? 'it was paused ' : ''}${hold.message}`);
  return [{ type: 'ApplicationPaused', data: { reason, until: hold.until } }];
}

function endOfPause(message: string): string | undefined {
  const ms = Date.parse(/^by \S+ until (\d{4}-\S+Z): /.exec(message)?.[1] ?? '');
  return Number.isNaN(ms) ? undefined : new Date(ms).toISOString();
}
