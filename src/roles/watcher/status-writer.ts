import { succeeded } from '../../infra/cluster/client.js';
import { classify, RequestFailedError } from '../../infra/cluster/failures.js';
import { ARGO_API } from '../../infra/cluster/discovery.js';
import { type ApplicationState, isApplying } from '../../domain/application/state.js';
import type { ApplicationStatus } from '../../domain/application/status.js';
import { fingerprint } from '../../lib/json.js';
import { isOlderVersion, type KubeObject } from '../../domain/resource.js';
import { readOperationField } from './operation-field.js';
import type { WatchContext } from './watch-context.js';
import { asWritten, conflictNotice, finalizerChange, fitted, type PatchStep, refreshRemoval } from './status-patch.js';

export interface Written {
  /** A worker is busy with the application, so whatever has changed is left for a later write. */
  isPutOff?: boolean;
  removedRefresh?: boolean;
}

/**
 * Makes an Application show what the log says: its status, its finalizers, and the end of its requests. Each write is
 * fenced with the version that was last recorded from, so it never overwrites a request that nobody has seen.
 */
export class StatusWriter {
  /** Our own last write, until the watch has caught up with it. */
  private readonly answers = new Map<string, KubeObject>();
  /** A CRD with a schema drops what it does not know. What it made of our status counts as that status. */
  private readonly storedAs = new Map<string, { sent: string; stored: string }>();

  /** The answers to writes of nothing but status. Their echoes tell nothing new. */
  private readonly plainAnswers = new WeakSet<KubeObject>();

  constructor(private readonly watcher: WatchContext) {}

  takeEcho(stream: string, watched: KubeObject): boolean {
    const answer = this.answers.get(stream);
    const isEcho = answer?.metadata.resourceVersion === watched.metadata.resourceVersion;
    return answer !== undefined && isEcho && this.plainAnswers.has(answer) && this.answers.delete(stream);
  }

  latest(stream: string, watched: KubeObject | undefined): KubeObject | undefined {
    const answer = this.answers.get(stream);
    if (
      answer &&
      watched &&
      isOlderVersion(watched.metadata.resourceVersion ?? '', answer.metadata.resourceVersion ?? '')
    )
      return answer;
    this.answers.delete(stream);
    if (!watched) this.storedAs.delete(stream);
    return watched;
  }

  async write(
    stream: string,
    application: KubeObject,
    state: ApplicationState,
    { evenIfBusy }: { evenIfBusy: boolean },
  ): Promise<Written> {
    const { deps } = this.watcher;
    const control = state.observed?.control;
    if (control !== 'driven' && control !== 'contested') return {};
    const index = state.render ? await deps.documents.find(state.render.manifests) : undefined;
    const { status, reconciling } = await deps.applications.view(state);
    if (control === 'contested') {
      await this.patch(stream, application, status ? conflictNotice(application, status) : []);
      return {};
    }

    const field = readOperationField(application, state, deps.keyring);
    const claim: PatchStep[] =
      field.stage === 'unclaimed' ? [{ op: 'replace', path: '/operation', value: field.claimed }] : [];
    const isBusy = reconciling || isApplying(state);
    if (isBusy && !evenIfBusy) {
      await this.patch(stream, application, claim);
      return { isPutOff: status !== null };
    }
    const refresh = reconciling ? [] : refreshRemoval(application);
    const change = status && this.statusChange(stream, application, status);
    const stored = await this.patch(stream, application, [
      ...claim,
      ...(field.stage === 'done' ? [{ op: 'remove', path: '/operation' } as const] : []),
      ...(change ? [change.step] : []),
      ...refresh,
      ...finalizerChange(application, state, index),
    ]);
    if (stored && change) this.storedAs.set(stream, { sent: change.sent, stored: fingerprint(stored.status) });
    return { removedRefresh: stored !== null && refresh.length > 0 };
  }

  private statusChange(
    stream: string,
    application: KubeObject,
    status: ApplicationStatus,
  ): { step: PatchStep; sent: string } | null {
    const value = asWritten(fitted(status));
    const [sent, present] = [fingerprint(value), fingerprint(application.status)];
    const last = this.storedAs.get(stream);
    return sent === present || (last?.sent === sent && last.stored === present)
      ? null
      : { step: { op: 'add', path: '/status', value }, sent };
  }

  /** Null if there was nothing to write, or the object has changed; the watch then brings another look. */
  private async patch(stream: string, { metadata }: KubeObject, steps: PatchStep[]): Promise<KubeObject | null> {
    if (steps.length === 0 || !this.watcher.serves(stream)) return null;
    const response = await this.watcher.deps.clusters.local.client.request({
      method: 'PATCH',
      path: `${ARGO_API}/namespaces/${metadata.namespace}/applications/${metadata.name}`,
      query: { fieldManager: this.watcher.controlOptions.statusManager },
      contentType: 'application/json-patch+json',
      body: [{ op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion }, ...steps],
    });
    if (response.status === 409 || response.status === 404) return null;
    if (!succeeded(response)) throw new RequestFailedError('its status cannot be written', classify(response));
    const stored = response.body as KubeObject;
    this.answers.set(stream, stored);
    if (steps.every(({ path }) => path === '/status')) this.plainAnswers.add(stored);
    return stored;
  }
}
