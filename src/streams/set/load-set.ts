import { setDecider } from '../../domain/set/decide.js';
import type { SetState } from '../../domain/set/state.js';
import { type ApplicationId, setStream } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import { DocumentCache } from '../store/documents.js';
import { StreamFold } from '../store/fold.js';

export function loadSet(
  store: Pick<Store, 'log' | 'snapshots'>,
  cache: DocumentCache,
  id: ApplicationId,
): Promise<SetState> {
  return new StreamFold(store, setDecider, setStream(id)).load(() => cache.open());
}
