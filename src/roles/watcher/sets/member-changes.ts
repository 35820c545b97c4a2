import type { DataOf } from '../../../domain/events/index.js';
import { LiveApplication, Progress } from '../../../domain/events/sets.js';
import { readFields } from '../../../domain/policy/read-fields.js';
import { isOlderVersion, type KubeObject } from '../../../domain/resource.js';
import { observeApplication, ownerOf } from '../../../domain/set/live.js';
import { stepOf, Strategy } from '../../../domain/set/spec.js';
import { named, type SetState } from '../../../domain/set/state.js';
import { fingerprint, type Json, listAt, sameJson, textAt, valueAt } from '../../../lib/json.js';
import { conceal, maskOf } from '../../../streams/store/conceal.js';
import type { Fact } from '../application-facts.js';
import { idOf, type WatchContext } from '../watch-context.js';
import { applicationRef, inBatches } from '../../../domain/set/writes.js';

type Change = DataOf<'GeneratedApplicationsObserved'>['applications'][number];

/** How long a watch may lag behind a write of ours before the API server is asked. */
const WATCH_LAG_MS = 900;

/** Finds what has happened to one set's Applications that its stream does not know of. */
export class MemberChanges {
  private readonly deleted = new Set<string>();
  /** The uids of members. One that has left the stream and is still in the watch's cache was deleted by the set itself. */
  private formerUids = new Set<string>();
  private missingSince = new Map<string, number>();
  private readonly observations = new WeakMap<KubeObject, LiveApplication>();

  constructor(private readonly watcher: WatchContext) {}

  noteDeleted({ metadata }: KubeObject): void {
    this.deleted.add(metadata.uid ?? '');
  }

  /** `isUnsure` if it has to look again soon. */
  async since(
    state: SetState,
    set: KubeObject,
    applications: KubeObject[],
  ): Promise<{ facts: Fact[]; isUnsure: boolean }> {
    const isRolling = textAt(set.spec, 'strategy', 'type') === 'RollingSync';
    const changes: Change[] = [];
    const present = new Set(applications.map(({ metadata }) => metadata.uid));
    const uids = Object.values(state.members).map(({ live }) => live.uid);

    for (const application of applications) {
      const { name = '', uid = '' } = application.metadata;
      const member = named(state.members, name);
      const isOurs = ownerOf(application)?.uid === set.metadata.uid;
      if (named(state.intents, name) || (!member && (!isOurs || this.formerUids.has(uid)))) continue;
      const live = this.observe(application, set);
      if (member && isOlderVersion(live.resourceVersion, member.live.resourceVersion)) continue;

      const isSame = sameJson({ ...live, resourceVersion: '' }, { ...member?.live, resourceVersion: '' });
      const earlier = isSame ? member?.progress : undefined;
      const progress = isRolling && isOurs ? ((await this.progressOf(application, set)) ?? earlier) : undefined;
      if (!isSame || !sameJson(progress, earlier)) changes.push({ name, uid, live, progress });
    }
    this.formerUids = new Set([...uids, ...[...this.formerUids].filter((uid) => present.has(uid))]);

    const missingSince = new Map<string, number>();
    for (const [
      name,
      {
        live: { uid },
      },
    ] of Object.entries(state.members)) {
      if (present.has(uid) || named(state.intents, name) || changes.some((change) => change.name === name)) continue;
      const since = this.missingSince.get(uid) ?? performance.now();
      const isGone =
        this.deleted.has(uid) || (performance.now() - since > WATCH_LAG_MS && (await this.uidOf(state, name)) !== uid);
      if (isGone) changes.push({ name, uid, live: null });
      else missingSince.set(uid, since);
    }
    this.missingSince = missingSince;
    for (const uid of this.deleted) if (!uids.includes(uid)) this.deleted.delete(uid);

    const facts = inBatches(changes).map((batch): Fact => ({
      type: 'GeneratedApplicationsObserved',
      data: { applications: batch },
    }));
    return { facts, isUnsure: missingSince.size > 0 };
  }

  private observe(application: KubeObject, set: KubeObject): LiveApplication {
    const mask = (value: Json): string => maskOf(value, this.watcher.deps.keyring);
    const live = this.observations.get(application) ?? observeApplication(application, set.metadata.uid ?? '', mask);
    this.observations.set(application, live);
    return live;
  }

  private async uidOf({ id }: SetState, name: string): Promise<string | undefined> {
    return (await this.watcher.deps.clusters.local.get(applicationRef(id.namespace, name)))?.metadata.uid;
  }

  /** Undefined until the Application's own stream has caught up with it. */
  private async progressOf(application: KubeObject, set: KubeObject): Promise<Progress | undefined> {
    const { applications, keyring } = this.watcher.deps;
    const state = applications.get(idOf(application));
    if (!state || state.observed?.uid !== application.metadata.uid) return undefined;
    const { object, reconciling } = await applications.view(state);
    const { status } = state;
    if (reconciling || !status || !sameJson(object.spec, conceal(application.spec ?? {}, keyring))) return undefined;

    const sources = [valueAt(object.spec, 'source') ?? [], listAt(object.spec, 'sources')]
      .flat()
      .slice(-status.revisions.length);
    const nameOf = (source: Json | undefined): string =>
      fingerprint(['repoURL', 'chart', 'targetRevision'].map((key) => valueAt(source, key))).slice(0, 12);
    const steps = readFields(Strategy, valueAt(set.spec, 'strategy'), 'strategy');
    return {
      step: stepOf(('value' in steps && steps.value.rollingSync?.steps) || [], application.metadata.labels),
      target: status.target ?? '',
      revisions: status.revisions.map((revision, index) => ({ source: nameOf(sources[index]), revision })),
      sync: status.sync,
      health: status.health,
      busy: application.operation !== undefined || state.operation !== null || state.queue.length > 0,
    };
  }
}
