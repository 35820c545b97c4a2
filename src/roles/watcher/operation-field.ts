// A hand-written `operation` has no identity: the same text may be written twice, and each time means a sync.
// So we first stamp it with a claim, then record that claim, and remove the field once its sync has ended.
// A watcher that takes over at any point can tell from the stamp whether the request is on record.
import type { ApplicationState } from '../../domain/application/state.js';
import { type Draft, managerActor, type Origin } from '../../domain/events/index.js';
import { isObject, type JsonObject, listAt, textAt } from '../../lib/json.js';
import type { RequestDocument } from '../../domain/records.js';
import { isOlderVersion, type KubeObject } from '../../domain/resource.js';
import { clip } from '../../lib/text.js';
import { lastManager } from '../../streams/application/effects/managers.js';
import { maskOf } from '../../streams/store/conceal.js';
import type { Keyring } from '../../infra/keys/keyring.js';
import type { Recorder } from '../../streams/store/recorder.js';
import { derivedId } from './document.js';

const CLAIM = 'synclog.dev/claim';

export type OperationField =
  | { stage: 'absent' | 'underway' | 'done' }
  | { stage: 'unclaimed'; claimed: JsonObject }
  | { stage: 'claimed'; claim: string; request: JsonObject };

export function readOperationField(application: KubeObject, state: ApplicationState, keyring: Keyring): OperationField {
  const { operation } = application;
  if (!isObject(operation)) return { stage: 'absent' };
  const entries = listAt(operation, 'info');
  const info = entries.filter((entry) => textAt(entry, 'name') !== CLAIM);
  const request = { ...operation, info: info.length > 0 ? info : undefined };
  const content = maskOf(request, keyring).slice(-12);

  const claim =
    textAt(
      entries.find((entry) => textAt(entry, 'name') === CLAIM),
      'value',
    ) ?? '';
  const [version = '', claimedContent] = claim.split('-');
  const { resourceVersion = '' } = application.metadata;
  // An operation that was edited after its claim, or copied from elsewhere with it, is a new request.
  if (claimedContent !== content || !isOlderVersion(version, resourceVersion)) {
    return {
      stage: 'unclaimed',
      claimed: { ...request, info: [...info, { name: CLAIM, value: `${resourceVersion}-${content}` }] },
    };
  }
  const [lastVersion] = state.lastClaim?.split('-') ?? [];
  if (claim !== state.lastClaim && !(lastVersion && isOlderVersion(version, lastVersion)))
    return { stage: 'claimed', claim, request };
  const isUnderway =
    state.operation?.started.claim === claim || state.queue.some((queued) => queued.request.claim === claim);
  return { stage: isUnderway ? 'underway' : 'done' };
}

export function requestedByField(
  application: KubeObject,
  { claim, request }: Extract<OperationField, { stage: 'claimed' }>,
  { vault }: Recorder,
): Draft & Partial<Origin> {
  const declaredBy = textAt(request, 'initiatedBy', 'username');
  return {
    type: 'SyncRequested',
    operation: derivedId(application.metadata.uid ?? '', claim),
    actor: managerActor(lastManager(application, { fields: ['operation.sync'] })),
    data: {
      trigger: 'manual',
      request: vault.storeDocument<RequestDocument>({ operation: request }),
      declaredBy: declaredBy && clip(declaredBy, 253),
      claim,
    },
  };
}
