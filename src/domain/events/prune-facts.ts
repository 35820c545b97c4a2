import { z } from 'zod';
import { ResourceRef } from '../resource.js';

const flag = z.literal(true).optional();
const option = z.enum(['true', 'confirm', 'false']).optional();

const ObjectFacts = z.object({
  marked: z.boolean().describe('It bears the mark of this application'),
  controlled: flag.describe('It has an owner reference with `controller: true`'),
  Prune: option.describe('Its own sync option. A value that cannot be read counts as false'),
  Delete: option.describe('Likewise'),
  keep: flag.describe('`helm.sh/resource-policy` is keep'),
  hook: flag,
  ignored: flag.describe('It has the compare option IgnoreExtraneous'),
});
export type ObjectFacts = z.infer<typeof ObjectFacts>;

const Member = z.object({
  resource: ResourceRef,
  facts: ObjectFacts.nullable().describe('Null if it may not be read'),
});
export type Member = z.infer<typeof Member>;

/** All that the guards need to know of a live object that is to be deleted. */
export const PruneFacts = ObjectFacts.extend({
  usedByOthers: flag.describe('For a Namespace: another application has resources in it, or creates it'),
  members: z
    .array(Member)
    .optional()
    .describe(
      'For a Namespace: what it holds that is or was in the inventory. Of objects with the same facts, the first',
    ),
});
export type PruneFacts = z.infer<typeof PruneFacts>;
