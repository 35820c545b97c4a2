import type { KubeObject } from '../../domain/resource.js';
import { withPreserved } from '../../domain/set/live.js';
import type { SetSetup } from '../../domain/set/spec.js';
import { DifferenceIgnorer } from '../../infra/cluster/ignore/ignore-differences.js';

/** What an update is to leave: the manifest, with the live values of all that the set preserves or ignores. */
export async function wantedApplication(
  ignorer: DifferenceIgnorer,
  setup: SetSetup,
  manifest: KubeObject,
  live: KubeObject,
): Promise<KubeObject> {
  const rules = (setup.spec.ignoreApplicationDifferences ?? []).filter(
    ({ name }) => !name || name === live.metadata.name,
  );
  const preserved = withPreserved(manifest, live, setup);
  if (rules.length === 0) return preserved;
  const jsonPointers = rules.flatMap((rule) => rule.jsonPointers ?? []);
  const jqPathExpressions = rules.flatMap((rule) => rule.jqPathExpressions ?? []);
  return ignorer.withLiveValues({ jsonPointers, jqPathExpressions, managedFieldsManagers: [] }, preserved, live);
}
