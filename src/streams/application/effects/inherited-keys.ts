import { FIELD_MANAGER } from '../../../infra/cluster/apply/ownership.js';
import { type ApplyOptions, type Assessment, Trial } from '../../../infra/cluster/apply/trial.js';
import type { Cluster } from '../../../infra/cluster/cluster.js';
import { valueAt } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import type { NamespaceMetadata } from '../../../domain/spec/application.js';

const FIELDS = ['labels', 'annotations'] as const;

/**
 * Argo CD applies `managedNamespaceMetadata` under its own manager, so a key that it set outlives our apply. This is
 * the write that removes those that the application has since dropped, or null if there are none.
 */
export async function removeInheritedKeys(
  cluster: Cluster,
  live: KubeObject,
  { before, wanted }: Record<'before' | 'wanted', NamespaceMetadata | null | undefined>,
  options: ApplyOptions,
): Promise<Assessment | null> {
  const isInherited = (field: string, key: string): boolean => {
    const owners = (live.metadata.managedFields ?? [])
      .filter(({ fieldsV1 }) => valueAt(fieldsV1, 'f:metadata', `f:${field}`, `f:${key}`) !== undefined)
      .filter(({ manager }) => manager !== options.fieldManager);
    return owners.length > 0 && owners.every(({ manager }) => manager === FIELD_MANAGER);
  };
  const [labels = [], annotations = []] = FIELDS.map((field) =>
    Object.keys(before?.[field] ?? {})
      .filter((key) => !Object.hasOwn(wanted?.[field] ?? {}, key) && isInherited(field, key))
      .map((key) => [key, null] as const),
  );
  const api = cluster.discovery.known('', 'Namespace');
  if (!api || labels.length + annotations.length === 0) return null;

  const trial = new Trial(cluster, api, live, live, options);
  const metadata = { labels: Object.fromEntries(labels), annotations: Object.fromEntries(annotations) };
  const note = 'removed the dropped keys that Argo CD had set';
  const result = await trial.dryRun({ ...trial.patch('Patch', { metadata }), purpose: 'Repair', note });
  if (!result.ok) return trial.conclude(result);
  const { write, predicted } = result;
  return { outcome: 'needs-repair', write, predicted, differences: await trial.differencesFrom(predicted) };
}
