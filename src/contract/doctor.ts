import { z } from 'zod';
import { Control } from '../domain/events/values.js';
import { ResourceRef } from '../domain/resource.js';

export const Finding = z.object({
  severity: z.enum(['blocker', 'warning']).describe('Only a blocker stands in the way of a takeover'),
  topic: z.enum(['disagreement', 'change', 'prune', 'unsupported', 'not-compared', 'error', 'argo-cd']),
  message: z.string(),
  resource: ResourceRef.optional(),
});
export type Finding = z.infer<typeof Finding>;

export const DoctorReport = z.object({
  ready: z.boolean().describe('There is no blocker'),
  general: z.array(Finding).describe('About settings, projects, credentials and kinds'),
  applications: z.array(
    z.object({ application: z.string().describe('NAMESPACE/NAME'), control: Control, findings: z.array(Finding) }),
  ),
});
export type DoctorReport = z.infer<typeof DoctorReport>;
