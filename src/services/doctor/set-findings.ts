import { Finding } from '../../contract/doctor.js';
import { SetDiff } from '../../contract/sets.js';
import { Control } from '../../domain/events/values.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { GenerationError } from '../../domain/set/templating.js';
import type { ApplicationId } from '../../domain/streams.js';
import { clip, listSome } from '../../lib/text.js';
import { blocker, warning } from './application-findings.js';

/** What a set would do that Argo CD's controller has not done is a disagreement, unless the set is ours already. */
export function setFindings(id: ApplicationId, control: Control, preview: SetDiff | GenerationError): Finding[] {
  const resource = { group: 'argoproj.io', kind: 'ApplicationSet', ...id };
  if (preview instanceof GenerationError)
    return [blocker('error', clip(withoutCredentials(preview.message)), resource)];
  const changes = (['create', 'update', 'delete'] as const).flatMap((action) => {
    const names = preview.changes.filter((one) => one.action === action && !one.spared).map((one) => one.application);
    if (names.length === 0) return [];
    const approval = action === 'delete' && preview.needsApproval ? ', once that is approved' : '';
    const message = `it would ${action} ${listSome(names, ', ')}${approval}`;
    return (control === 'driven' ? warning : blocker)(action === 'delete' ? 'prune' : 'change', message, resource);
  });
  return [...preview.problems.slice(0, 10).map((problem) => warning('error', problem, resource)), ...changes];
}
