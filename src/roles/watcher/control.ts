import { ANNOTATIONS, hasSkipReconcile } from '../../domain/annotations.js';
import type { DataOf } from '../../domain/events/index.js';
import { textAt, valueAt } from '../../lib/json.js';
import type { LabelSelector } from '../../domain/label-selector.js';
import type { KubeObject, ManagedFieldsEntry } from '../../domain/resource.js';
import { clip } from '../../lib/text.js';
import { later } from '../../lib/time.js';

export const ARGO_CD_MANAGER = 'argocd-application-controller';
export const ARGO_CD_SET_MANAGER = 'argocd-applicationset-controller';

const isArgoCd = (manager: string | undefined): boolean =>
  manager === ARGO_CD_MANAGER || manager === ARGO_CD_SET_MANAGER;

/** Argo CD writes the status at least every three minutes. After this long it has been stopped, or has let go. */
const RIVAL_SILENCE_MS = 300_000;

type RecordedControl = Pick<DataOf<'ApplicationObserved'>, 'control' | 'rival'>;

export interface ControlOptions {
  observe: boolean;
  takeOver: boolean;
  selector: LabelSelector | undefined;
  statusManager: string;
  startedAtMs: number;
}

export interface ControlFacts {
  /** What is on record for this uid. */
  recorded: RecordedControl | undefined;
  clusterIsSkipped: boolean;
  /** This watcher has not looked at the Application since it started, or since it took its shard. */
  isFirstLook: boolean;
  now: string;
}

export interface ControlVerdict extends RecordedControl {
  /** We begin to drive or observe it now, and start from what its status says. */
  begins?: true;
  /** Why it is not ours. If it never was, it stays out of the log. */
  leftAlone?: string;
  recheckAt?: string;
}

const JUDGEMENTS = [['sync', 'status'], ['health', 'status'], ['reconciledAt']];

/** People patch a status to terminate a sync, and generators create Applications with an empty one. Neither is a controller. */
function isController({ manager = '', fieldsV1 }: ManagedFieldsEntry, application: KubeObject): boolean {
  if (manager === (application.kind === 'ApplicationSet' ? ARGO_CD_SET_MANAGER : ARGO_CD_MANAGER))
    return valueAt(fieldsV1, 'f:status') !== undefined;
  const judges = (path: string[]): boolean =>
    Boolean(textAt(application.status, ...path)) &&
    valueAt(fieldsV1, 'f:status', ...path.map((key) => `f:${key}`)) !== undefined;
  return !manager.startsWith('kubectl') && JUDGEMENTS.some(judges);
}

function rivalOf(application: KubeObject, statusManager: string): RecordedControl['rival'] {
  const [latest] = (application.metadata.managedFields ?? [])
    .filter((entry) => entry.manager !== statusManager && isController(entry, application))
    .sort((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  return latest && { manager: clip(latest.manager ?? '', 128), time: latest.time ?? '' };
}

/** Argo CD honours skip-reconcile at once, so there is no need to wait and see whether it has fallen silent. */
function wasDismissed(application: KubeObject, rival: RecordedControl['rival']): boolean {
  if (rival?.manager !== ARGO_CD_MANAGER || !hasSkipReconcile(application)) return false;
  return (application.metadata.managedFields ?? []).some(
    ({ time = '', fieldsV1 }) =>
      time >= rival.time &&
      valueAt(fieldsV1, 'f:metadata', 'f:annotations', `f:${ANNOTATIONS.skipReconcile}`) !== undefined,
  );
}

/** Decides whether an Application or a set is ours to drive. Two controllers must never sync the same one. */
export function controlOf(
  application: KubeObject,
  controlOptions: ControlOptions,
  facts: ControlFacts,
): ControlVerdict {
  const { recorded } = facts;
  const released = (leftAlone?: string): ControlVerdict => ({ control: 'released', rival: recorded?.rival, leftAlone });
  if (controlOptions.observe)
    return { control: 'observed', rival: recorded?.rival, begins: recorded?.control !== 'observed' || undefined };
  if (controlOptions.selector && !controlOptions.selector(application.metadata.labels))
    return released('it does not match --selector');
  // With either flag, skip-reconcile is addressed to Argo CD.
  const isTold = controlOptions.takeOver || controlOptions.selector !== undefined;
  const isSkipped = facts.clusterIsSkipped || hasSkipReconcile(application);

  const rival = rivalOf(application, controlOptions.statusManager);
  const hasWrittenSince = rival !== undefined && rival.time > (recorded?.rival?.time ?? '');
  const begin: ControlVerdict = { control: 'driven', rival, begins: true };
  if (recorded?.control !== 'driven' && recorded?.control !== 'contested') {
    if (isTold) return begin;
    if (hasWrittenSince && isArgoCd(rival.manager))
      return released('Argo CD wrote its status; see --take-over and --selector');
    return isSkipped ? released() : begin;
  }
  if (isSkipped && !isTold) return released();
  if (recorded.control === 'driven' && !hasWrittenSince) return { control: 'driven', rival: recorded.rival };
  // An operator who restarts us with a flag means it afresh, but has said nothing about a write since then.
  const isAfresh = facts.isFirstLook && !(rival && Date.parse(rival.time) > controlOptions.startedAtMs);
  if (isTold && (isAfresh || wasDismissed(application, rival))) return begin;

  const recheckAt = later(rival?.time || recorded.rival?.time || facts.now, RIVAL_SILENCE_MS);
  const isOver =
    recorded.control === 'contested' && facts.now >= recheckAt && (isTold || !isArgoCd(recorded.rival?.manager));
  if (isOver) return begin;
  return { control: 'contested', rival: recorded.control === 'contested' ? recorded.rival : rival, recheckAt };
}
