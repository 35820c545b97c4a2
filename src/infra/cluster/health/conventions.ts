import type { Health } from '../../../domain/events/values.js';
import type { KubeObject } from '../../../domain/resource.js';
import {
  degraded,
  explanation,
  findCondition,
  healthy,
  isBehind,
  isOlderGeneration,
  NOT_OBSERVED,
  numberAt,
  progressing,
} from './status.js';

/** The health of a custom resource by the conventions that most operators follow, or null if it follows none. */
export function conventionalHealth(object: KubeObject): Health | null {
  if (isBehind(object)) return NOT_OBSERVED;
  const stalled = findCondition(object, 'Stalled', 'True');
  const condition = stalled ?? findCondition(object, 'Reconciling', 'True') ?? findCondition(object, 'Ready');
  if (!condition) return numberAt(object, 'status', 'observedGeneration') === undefined ? null : healthy();
  if (isOlderGeneration(condition.observedGeneration, object)) return NOT_OBSERVED;
  if (stalled) return degraded(explanation(stalled));
  // Not being ready is how every object starts. Only Stalled says that waiting will not help.
  return condition.type === 'Ready' && condition.status === 'True' ? healthy() : progressing(explanation(condition));
}
