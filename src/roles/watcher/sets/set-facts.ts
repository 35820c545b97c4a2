import type { KubeObject } from '../../../domain/resource.js';
import { setDocumentOf } from '../../../domain/set/live.js';
import { parseSetSettings, SETTINGS_CONFIG_MAP } from '../../../domain/set/settings.js';
import { usesClusters } from '../../../domain/set/spec.js';
import { SET_RULES, type SetState } from '../../../domain/set/state.js';
import { describeClusterSecrets } from '../../../infra/generators/cluster-objects.js';
import { canonicalJson, sameJson } from '../../../lib/json.js';
import { destinationsOf } from '../../../streams/set/destinations.js';
import { Recorder } from '../../../streams/store/recorder.js';
import { type Fact, inlineFields } from '../application-facts.js';
import type { ControlVerdict } from '../control.js';
import { describeChange } from '../document.js';
import { eventsLostOfSet } from '../gap-facts.js';
import type { WatchContext } from '../watch-context.js';

/** How a set and its context differ from the record. */
export async function setFacts(
  watcher: WatchContext,
  set: KubeObject,
  state: SetState,
  { control, rival }: ControlVerdict,
  recorder: Recorder,
): Promise<Fact[]> {
  const facts: Fact[] = [];
  const recorded = state.observed;
  const digest = recorder.vault.storeDocument(setDocumentOf(set));
  if (digest !== recorded?.set || control !== recorded.control || !sameJson(rival, recorded.rival)) {
    const { actor, ...change } = await describeChange(watcher, recorder, set, { before: recorded?.set, after: digest });
    const { deletionApprovedAt } = inlineFields(set);
    const data = {
      uid: set.metadata.uid ?? '',
      set: digest,
      rules: SET_RULES,
      control,
      rival,
      deletionApprovedAt,
      ...change,
    };
    facts.push({
      type: 'ApplicationSetObserved',
      data,
      actor: digest === recorded?.set ? undefined : actor,
    });
  }

  if (!recorded && control !== 'released') facts.push(...eventsLostOfSet(watcher, set));

  const { config, clusters, keyring } = watcher.deps;
  const destinations = destinationsOf(watcher.projects.all(), clusters);
  const context = {
    settings: parseSetSettings(config.configMapData(SETTINGS_CONFIG_MAP)),
    destinations: recorder.documents.write(destinations),
    clusters: usesClusters(set.spec ?? null)
      ? keyring.digest(canonicalJson(describeClusterSecrets(config.secretsOfType('cluster')))).slice(0, 32)
      : undefined,
  };
  return sameJson(context, state.context)
    ? facts
    : [...facts, { type: 'ApplicationSetContextObserved', data: context }];
}
