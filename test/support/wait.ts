import { randomBytes } from 'node:crypto';

export { eventually } from '../../dev/wait.js';

/** A name that no other test on the shared servers has. It is a DNS label if the prefix is one. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}
