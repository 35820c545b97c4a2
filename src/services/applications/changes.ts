import { type ApplicationId, applicationOf, applicationStream } from '../../domain/streams.js';
import type { ApplicationState } from '../../domain/application/state.js';
import { pause } from '../../lib/pause.js';
import type { ApplicationIndex } from '../../streams/application/application-index.js';
import { batchesOf } from '../../lib/batches.js';
import type { Channel } from '../access/subscriptions.js';
import type { Selector } from './catalog.js';

/** A sync appends an event for each resource, and a reader needs far fewer pictures of it. */
const GATHER_MS = 150;
const LONGEST_WAIT_MS = 60_000;

export interface Changes {
  changed: { state: ApplicationState; isNew: boolean }[];
  removed: (ApplicationId & { uid?: string })[];
  /** Each application has been given at least once. */
  complete: boolean;
}

/**
 * The selected applications in batches, and then those that have changed since. It holds one mark for each
 * application and no backlog, so a slow reader only gets fewer steps. Each pulse also shows changed rights.
 */
export async function* followChanges(
  index: ApplicationIndex,
  select: Selector,
  channel: Channel<never>,
  batchSize: number,
): AsyncGenerator<Changes> {
  const given = new Map<string, Mark>();
  const due = new Due(index, channel);
  try {
    for (let isFirst = true; !channel.signal.aborted; isFirst = false) {
      const ids = due.take(given.keys());
      const selected = await select(ids.flatMap((id) => index.get(id) ?? []));
      const removed = dropMarks(given, ids, selected);
      if (removed.length > 0) yield { changed: [], removed, complete: !isFirst };
      const changed = selected.filter(({ id, version }) => given.get(applicationStream(id))?.version !== version);
      for (const batch of batchesOf(changed, batchSize)) {
        yield { changed: batch.map((state) => mark(given, state)), removed: [], complete: !isFirst };
      }
      if (isFirst) yield { changed: [], removed: [], complete: true };
      await pause(GATHER_MS, channel.signal);
      await due.wait();
    }
  } finally {
    due.stop();
  }
}

interface Mark {
  id: ApplicationId;
  uid: string | undefined;
  version: number;
}

function mark(given: Map<string, Mark>, state: ApplicationState): Changes['changed'][number] {
  const { id, observed, version } = state;
  const isNew = !given.has(applicationStream(id));
  given.set(applicationStream(id), { id, uid: observed?.uid, version });
  return { state, isNew };
}

/** An Application that was made again under its name is removed, and then new. */
function dropMarks(
  given: Map<string, Mark>,
  looked: ApplicationId[],
  selected: ApplicationState[],
): Changes['removed'] {
  const uids = new Map(selected.map(({ id, observed }) => [applicationStream(id), observed?.uid]));
  return looked.map(applicationStream).flatMap((stream) => {
    const last = given.get(stream);
    if (!last || uids.get(stream) === last.uid) return [];
    given.delete(stream);
    return { ...last.id, uid: last.uid };
  });
}

/** The applications that have to be looked at again. */
class Due {
  readonly stop: () => void;
  private readonly streams = new Set<string>();
  private all = true;
  private woken = new AbortController();

  constructor(
    private readonly index: ApplicationIndex,
    private readonly channel: Channel<never>,
  ) {
    this.stop = index.subscribe((events) => {
      for (const { stream } of events) this.streams.add(stream);
      this.woken.abort();
    });
    channel.onPulse(() => {
      this.all = true;
      this.woken.abort();
    });
  }

  take(given: Iterable<string>): ApplicationId[] {
    const all = this.all ? [...given, ...this.index.all().map(({ id }) => applicationStream(id))] : [];
    const streams = new Set([...this.streams, ...all]);
    this.streams.clear();
    this.all = false;
    this.woken = new AbortController();
    return [...streams].flatMap((stream) => applicationOf(stream) ?? []);
  }

  wait(): Promise<void> {
    return pause(LONGEST_WAIT_MS, this.woken.signal, this.channel.signal);
  }
}
