import { NO_POLICY, type PolicyDocument, readPolicy } from '../../domain/access/policy.js';
import { ACTORS, type Draft, managerActor } from '../../domain/events/index.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { readLatest } from '../../infra/log/read-events.js';
import { listSome } from '../../lib/text.js';
import { lastManager } from '../../streams/application/effects/managers.js';
import type { WatchContext } from './watch-context.js';

/** Records each change of the RBAC policy. The last good one is what a server falls back on as it starts. */
export class PolicyRecorder {
  private seen: string | undefined;

  constructor(private readonly watcher: WatchContext) {}

  async record(): Promise<void> {
    const { deps, store } = this.watcher;
    const [document, configMap] = [deps.config.policyDocument(), deps.config.policyConfigMap()];
    const digestOf = (value: PolicyDocument): string => deps.documents.make(value).blob.digest;
    const digest = digestOf(document);
    if (digest === this.seen) return;

    const last = await readLatest(store.db, SYSTEM_STREAM, ['PolicyObserved', 'PolicyRejected']);
    const { problems } = readPolicy(document).lines;
    const message = listSome(problems);
    const isOnRecord =
      last?.type === 'PolicyRejected'
        ? last.data.message === message
        : digest === (last?.data.policy ?? digestOf(NO_POLICY));
    if (!isOnRecord) {
      const manager = configMap ? lastManager(configMap) : null;
      const recorder = this.watcher.recorder(SYSTEM_STREAM);
      const event: Draft =
        problems.length > 0
          ? { type: 'PolicyRejected', data: { message, manager } }
          : { type: 'PolicyObserved', data: { policy: recorder.documents.write(document), manager } };
      await recorder.append([event], { actor: manager ? managerActor(manager) : ACTORS.watcher });
    }
    this.seen = digest;
  }
}
