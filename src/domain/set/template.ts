import { z } from 'zod';
import { isObject, type Json, type JsonObject, textAt, valueAt } from '../../lib/json.js';
import { clip } from '../../lib/text.js';
import { FINALIZERS } from '../annotations.js';
import { readFields } from '../policy/read-fields.js';
import type { KubeObject } from '../resource.js';
import type { GeneratedApplication, Parameters } from './records.js';
import { type SetSetup, stepOf } from './spec.js';
import { GenerationError, mergeDeeply, renderFields, type Templating, within } from './templating.js';

const textMap = z.record(z.string(), z.string()).optional();
const Rendered = z.object({
  metadata: z
    .object({
      name: z.string().optional(),
      labels: textMap,
      annotations: textMap,
      finalizers: z.array(z.string()).optional(),
    })
    .optional(),
  spec: z.custom<JsonObject>(isObject, 'must be a map'),
});

const NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export interface Owner {
  namespace: string;
  name: string;
  uid: string;
}

export type Described = Omit<GeneratedApplication, 'manifest' | 'sealed' | 'generator' | 'row'>;

/** A generator's own template, with the set's filling in what it leaves empty. */
export function mergeTemplates(own: Json | undefined, common: JsonObject): JsonObject {
  const isEmpty = (value: Json | undefined): boolean => !value || (Array.isArray(value) && value.length === 0);
  return isObject(own) ? mergeDeeply(own, common, (mine, other) => (isEmpty(mine) ? other : mine)) : common;
}

/** The Application for one set of parameters. It always lands in the set's own namespace. */
export function renderApplication(
  template: JsonObject,
  parameters: Parameters,
  { setup, owner, templating }: { setup: SetSetup; owner: Owner; templating: Templating },
): { manifest: KubeObject; described: Described } {
  const { spec: set, steps } = setup;
  const render = (text: string): string => templating.render(text, parameters);
  let draft = renderFields(template, 'template', render) as JsonObject;
  const project = textAt(draft, 'spec', 'project') || 'default';
  const finalizers = valueAt(draft, 'metadata', 'finalizers');
  if (!set.syncPolicy?.preserveResourcesOnDeletion && !(Array.isArray(finalizers) && finalizers.length > 0)) {
    draft = mergeDeeply(draft, { metadata: { finalizers: [FINALIZERS.resources] } });
  }
  const { templatePatch } = set;
  if (templatePatch !== undefined) {
    const text = within('templatePatch', () => render(templatePatch));
    draft = patched(draft, templating.parseYaml(text, 'templatePatch') ?? {});
  }

  const fields = readFields(Rendered, draft, 'template');
  if ('problems' in fields) throw new GenerationError(fields.problems.join('; '));
  const { metadata = {} } = fields.value;
  let spec: JsonObject = { ...fields.value.spec, project };
  const automated = valueAt(spec, 'syncPolicy', 'automated');
  const isRolled = steps.length > 0 && isObject(automated);
  // The set starts the syncs itself, step by step.
  if (isRolled) spec = mergeDeeply(spec, { syncPolicy: { automated: { enabled: false } } });

  const { name = '' } = metadata;
  const reference = { apiVersion: 'argoproj.io/v1alpha1', kind: 'ApplicationSet', name: owner.name, uid: owner.uid };
  const ownerReferences = [{ controller: true, blockOwnerDeletion: true, ...reference }];
  return {
    manifest: {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { ...metadata, name, namespace: owner.namespace, ownerReferences },
      spec,
    },
    described: {
      name: clip(name, 300),
      project,
      destination: { server: textAt(spec, 'destination', 'server'), name: textAt(spec, 'destination', 'name') },
      step: stepOf(steps, metadata.labels),
      prunes: (isRolled && automated.enabled !== false && automated.prune === true) || undefined,
      problem: NAME.test(name)
        ? undefined
        : `The template gives the name "${clip(name, 300)}", which Kubernetes does not allow`,
    },
  };
}

/** A strategic merge patch on an Application: null removes a field, finalizers add up, and other lists are replaced. */
function patched(draft: JsonObject, patch: Json): JsonObject {
  if (!isObject(patch)) throw new GenerationError('templatePatch must give a map');
  const apply = (target: Json | undefined, change: Json | undefined, key: string): Json | undefined => {
    if (key === 'finalizers' && Array.isArray(target) && Array.isArray(change))
      return [...new Set([...change, ...target])];
    if (!isObject(change)) return change ?? undefined;
    const { $patch: directive, ...members } = change;
    if (directive === 'delete') return undefined;
    const base = isObject(target) && directive !== 'replace' ? target : {};
    const changed = Object.entries(members).map(([name, member]) => [name, apply(valueAt(base, name), member, name)]);
    return { ...base, ...(Object.fromEntries(changed) as JsonObject) };
  };
  return (apply(draft, patch, '') ?? {}) as JsonObject;
}

/** None of the Applications that share a name is made, since nobody can tell which was meant. */
export function withDuplicatesMarked<T extends Described>(applications: T[]): T[] {
  const counts = new Map<string, number>();
  for (const { name } of applications) counts.set(name, (counts.get(name) ?? 0) + 1);
  return applications.map((application) => {
    const { name, problem } = application;
    const isDuplicate = problem === undefined && counts.get(name) !== 1;
    return isDuplicate
      ? { ...application, problem: `The set contains applications with duplicate name: ${name}` }
      : application;
  });
}
