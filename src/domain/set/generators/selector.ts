import { z } from 'zod';
import { textAt } from '../../../lib/json.js';

export const Selector = z.object({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(
      z
        .object({
          key: z.string(),
          operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
          values: z.array(z.string()).optional(),
        })
        .refine(({ operator, values = [] }) => !operator.endsWith('In') || values.length > 0, 'needs values'),
    )
    .optional(),
});
export type Selector = z.infer<typeof Selector>;

export function isEmptySelector({ matchLabels = {}, matchExpressions = [] }: Selector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

export function matchesSelector(selector: Selector | undefined, labels: Record<string, string>): boolean {
  const { matchLabels = {}, matchExpressions = [] } = selector ?? {};
  return (
    Object.entries(matchLabels).every(([key, value]) => textAt(labels, key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = textAt(labels, key);
      const isFound = value !== undefined && (!operator.endsWith('In') || values.includes(value));
      return isFound === (operator === 'In' || operator === 'Exists');
    })
  );
}
