import type { Health } from '../../../domain/events/values.js';
import { listAt, textAt, valueAt, type Json } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import { degraded, findCondition, healthy, numberAt, progressing, unknown } from './status.js';

const STUCK_REASON = /^Err|Error$|BackOff$/;
const HOOK_ANNOTATIONS = ['argocd.argoproj.io/hook', 'helm.sh/hook'];

/** Messages give reasons and exit codes only: a container's own message may quote its log, and changes with each back-off. */
export function podHealth(pod: KubeObject): Health {
  const containers = listAt(pod, 'status', 'containerStatuses');
  const isService = runsForever(pod);
  const stuck = isService ? containers.flatMap(whyStuck) : [];
  if (stuck.length > 0) return degraded(stuck.join(', '));

  switch (textAt(pod, 'status', 'phase')) {
    case 'Pending':
      return progressing();
    case 'Succeeded':
      return healthy();
    case 'Failed': {
      const failures = [...listAt(pod, 'status', 'initContainerStatuses'), ...containers].flatMap(whyFailed);
      return degraded(textAt(pod, 'status', 'message') ?? failures.join(', '));
    }
    case 'Running': {
      if (!isService) return progressing();
      if (findCondition(pod, 'Ready', 'True')) return healthy();
      const restarted = containers.find((container) => valueAt(container, 'lastState', 'terminated'));
      return restarted ? degraded(`${nameOf(restarted)} has restarted, and the pod is not ready`) : progressing();
    }
    default:
      return unknown();
  }
}

function runsForever(pod: KubeObject): boolean {
  const annotations = pod.metadata.annotations ?? {};
  const isHook = HOOK_ANNOTATIONS.some((key) => key in annotations);
  if (!isHook && annotations['argocd.argoproj.io/ignore-restart-policy'] === 'true') return true;
  return (textAt(pod, 'spec', 'restartPolicy') ?? 'Always') === 'Always';
}

function whyStuck(container: Json): string[] {
  const reason = textAt(container, 'state', 'waiting', 'reason') ?? '';
  // The kubelet alternates between these two for as long as a pull fails.
  const steady = reason === 'ErrImagePull' ? 'ImagePullBackOff' : reason;
  return STUCK_REASON.test(reason) ? [`${nameOf(container)} is waiting: ${steady}`] : [];
}

function whyFailed(container: Json): string[] {
  const exitCode = numberAt(container, 'state', 'terminated', 'exitCode');
  const reason = textAt(container, 'state', 'terminated', 'reason') ?? 'Error';
  return exitCode ? [`${nameOf(container)} failed with exit code ${exitCode} (${reason})`] : [];
}

function nameOf(container: Json): string {
  return `container "${textAt(container, 'name')}"`;
}
