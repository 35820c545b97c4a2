// What an application does about events that its stream has lost.
import { type ApplicationState, resourcesOf } from '../application/state.js';
import type { Event } from '../events/index.js';
import { newRollbackState } from '../guard-rails/state.js';
import { qualifiedName } from '../streams.js';

export interface Gap {
  until: string;
  /** That of its `EventsLost`. What was asked for before may have been done long since. */
  version: number;
  /** The watcher has yet to record the Application as it is now. Until then even the spec is old knowledge. */
  isUnseen: boolean;
  holdsDeletions: boolean;
}

export function evolveGap(state: ApplicationState, event: Event): void {
  const { gap } = state;
  if (event.type === 'EventsLost') {
    state.gap = { until: event.data.until, version: event.version, isUnseen: true, holdsDeletions: true };
    // The inventory comes back from the status. With no render to go by, a chart's random values stay as they are live.
    Object.assign(state, {
      resolution: null,
      render: null,
      renderFailure: null,
      remoteBases: null,
      clusters: {},
      tried: null,
      heals: {},
      rollback: { ...newRollbackState(), hold: state.rollback.hold },
    } satisfies Partial<ApplicationState>);
  } else if (gap && event.type === 'ContextObserved') {
    gap.isUnseen = false;
  } else if (gap && event.type === 'DeletionsResumed') {
    gap.holdsDeletions = false;
    // A sync that left its prunes out has not reached its target.
    if (Object.values(resourcesOf(state)).some(({ verdict }) => verdict?.leftover)) state.tried = null;
  }
}

export function holdsDeletions({ gap }: ApplicationState): boolean {
  return gap?.holdsDeletions ?? false;
}

export function describeGap({ gap, id }: ApplicationState): string[] {
  if (!gap?.holdsDeletions) return [];
  const name = qualifiedName(id);
  return [
    `the database was restored or is new, and lacks events up to ${gap.until}. Nothing is pruned, deleted or rolled back automatically. Look at \`synclog app diff ${name}\`, then run \`synclog app resume ${name} --deletions\``,
  ];
}
