import { z } from 'zod';
import { isObject, type Json, valueAt } from '../../../lib/json.js';
import { LOCAL_CLUSTER } from '../../resource.js';
import type { Parameters } from '../records.js';
import { flatten, GenerationError } from '../templating.js';
import type { ClusterSecret } from './clients.js';
import { COMMON_FIELDS, type Generator, normalized, read, withValues } from './common.js';
import { isEmptySelector, matchesSelector, Selector } from './selector.js';

const ClusterFields = z.object({ selector: Selector.optional(), flatList: z.boolean().optional(), ...COMMON_FIELDS });

const DecisionFields = z.object({
  configMapRef: z.string(),
  name: z.string().optional(),
  labelSelector: Selector.optional(),
  ...COMMON_FIELDS,
});

const hasLocal = (secrets: ClusterSecret[]): boolean => secrets.some(({ server }) => server === LOCAL_CLUSTER.server);

export const clusters: Generator = async (fields, { clients, templating }) => {
  const { selector, flatList, values } = read(ClusterFields, fields, 'clusters');
  const secrets = (await clients.clusters()).filter(({ labels }) => matchesSelector(selector, labels));
  const found = secrets.map(({ name, server, project, labels, annotations }): Parameters => {
    const metadata = Object.fromEntries(
      Object.entries({ labels, annotations }).filter(([, map]) => Object.keys(map).length > 0),
    );
    const parameters = { name, nameNormalized: normalized(name), server, project, metadata };
    return templating.isGo ? parameters : flatten(parameters);
  });
  // Without a Secret, the local cluster has no labels that a selector could match.
  if (isEmptySelector(selector) && !hasLocal(secrets)) {
    found.push({ nameNormalized: LOCAL_CLUSTER.name, project: '', ...LOCAL_CLUSTER });
  }
  const all = found.map((parameters) => withValues(parameters, values, templating));
  return flatList ? [{ clusters: all }] : all;
};

export const clusterDecisionResource: Generator = async (fields, { clients, templating: { isGo } }) => {
  const { configMapRef, name, labelSelector, values } = read(DecisionFields, fields, 'clusterDecisionResource');
  if (!name === isEmptySelector(labelSelector)) {
    throw new GenerationError('clusterDecisionResource needs either a name or a labelSelector');
  }
  const { matchKey, decisions } = await clients.decisions({
    configMapRef,
    selects: (own, labels) => (name ? own === name : matchesSelector(labelSelector, labels)),
  });
  const secrets = await clients.clusters();
  const known = hasLocal(secrets) ? secrets : [...secrets, LOCAL_CLUSTER];
  return decisions.flatMap((decision) => {
    const cluster = known.find((one) => one.name === valueAt(decision, matchKey));
    if (!cluster) return [];
    const parameters = { name: cluster.name, server: cluster.server, ...flatten(decision) };
    return [withValues(parameters, values, { isGo, render: (text) => text })];
  });
};

/** Tools copy a Secret's values into its annotations, so those of a cluster Secret are masked on record. */
export function withAnnotationsMasked(value: Json | undefined, mask: (value: Json) => string, path = ''): Json {
  if (Array.isArray(value)) return value.map((item) => withAnnotationsMasked(item, mask, path));
  if (!isObject(value)) return path.includes('.metadata.annotations.') ? mask(value ?? null) : (value ?? null);
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, withAnnotationsMasked(member, mask, `${path}.${key}`)]),
  );
}
