import { basedOnVersion, type Decision, decision } from '../decision.js';
import type { Documents } from '../documents.js';
import { ACTORS } from '../events/index.js';
import { ConditionType } from '../events/values.js';
import { sameJson } from '../json.js';
import { clip, listSome } from '../text.js';
import { earliest, later } from '../time.js';
import { type AutoSync, decideAutoSync, reasonToSupersede } from './auto-sync.js';
import { decideDeletion } from './deletion.js';
import { type Lookup, type Outlook, outlookOf, subjectOf } from './outlook.js';
import { settledAmong } from './settled.js';
import {
  type ApplicationDraft,
  currentRender,
  type Environment,
  type Occasion,
  type Ruling,
  startOwn,
  startRequested,
} from './start.js';
import { type ApplicationState, type Explained, isDriven, isFollowed } from './state.js';
import { comparisonFindings, type Findings, specFindings } from './warnings.js';

type Conditions = Partial<Record<ConditionType, Explained>>;
type Move = Decision<Lookup, Ruling>;

/** A failure is looked at again after a tenth of the time that it has lasted, within these bounds. */
const RECHECK_MS = { least: 3_000, most: 60_000 };

/** Decides when to resolve, render and compare, when to start an operation, and which conditions hold. */
export function decideApplication(
  state: ApplicationState,
  documents: Documents,
  environment: Environment,
): Decision<Lookup, ApplicationDraft> {
  const subject = subjectOf(state, environment.controlNamespace);
  const move = subject ? nextMove({ state, subject, documents, environment }) : decision<Lookup, Ruling>();
  return { ...move, events: move.events.map((ruling) => ({ ...ruling, ...basedOnVersion(state.version, ruling) })) };
}

function nextMove(occasion: Occasion): Move {
  const { state, subject, documents } = occasion;
  const [requested] = state.queue;
  if (requested && !state.operation) return decision({ events: [startRequested(occasion, requested)] });
  if (!isFollowed(state)) return decision();

  if (documents.read(subject.application).metadata.deletionTimestamp) {
    if (!isDriven(state)) return decision();
    // A commit may repair the delete hook that keeps a deletion retrying.
    const outlook = state.operation?.attempt.retry ? outlookOf(state, subject, documents) : null;
    if (outlook?.stage === 'pending' && outlook.lookup.type !== 'Compare')
      return decision({ effects: [outlook.lookup] });
    const { rulings, error } = decideDeletion(occasion);
    return decision({
      events: [...conditionChanges(state, error ? { DeletionError: { message: error } } : {}), ...rulings],
    });
  }

  const outlook = outlookOf(state, subject, documents);
  return outlook.stage === 'pending' ? decision({ effects: [outlook.lookup] }) : conclude(occasion, outlook);
}

function conclude(occasion: Occasion, outlook: Exclude<Outlook, { stage: 'pending' }>): Move {
  const { state, subject, environment } = occasion;
  const compared = outlook.stage === 'compared' ? outlook : null;
  const { sync, health, revisions } = outlook;
  const status = {
    application: subject.application,
    sync,
    health,
    revisions,
    target: compared?.target.desired ?? null,
  };
  const statusChanged: Ruling = { type: 'StatusChanged', data: status };
  // Whether the controller before us has reached this target is settled by the first status, and decides what follows.
  if (compared && state.imported) return decision({ events: [statusChanged] });

  const mayStart = compared && isDriven(state) && !state.operation;
  const auto: AutoSync = mayStart ? decideAutoSync(state, compared, environment.now) : { do: 'nothing' };
  const events: Ruling[] = [
    ...(sameJson(status, state.status) ? [] : [statusChanged]),
    ...conditionChanges(state, conditionsOf(occasion, outlook, auto)),
  ];
  if (compared && auto.do === 'start') {
    const settled = auto.trigger === 'automated' ? settledAmong(compared.rows, environment.now) : undefined;
    const pinned = { render: currentRender(state), target: compared.target, settled };
    events.push(...startOwn(occasion, { ...auto, actor: ACTORS.automated }, pinned));
  }
  const supersededBy = state.operation?.superseded ? null : reasonToSupersede(state, compared);
  if (supersededBy) {
    events.push({
      type: 'SyncSuperseded',
      data: { message: `Operation superseded by ${supersededBy}` },
      operation: state.operation?.id,
    });
  }

  const rechecks = outlook.stage === 'invalid' ? [] : outlook.rechecks;
  const wakeAt = earliest(
    auto.do === 'wait' ? auto.until : null,
    rechecks.length > 0 ? recheckTime(state, environment.now) : null,
  );
  return decision({ events, rechecks, wakeAt });
}

function recheckTime({ conditions, reconciledAt }: ApplicationState, now: string): string {
  const lastedMs = Date.parse(now) - Date.parse(conditions.ComparisonError?.since ?? reconciledAt ?? now);
  return later(now, Math.min(Math.max(Math.round(lastedMs / 10), RECHECK_MS.least), RECHECK_MS.most));
}

function conditionsOf(
  { state, documents }: Occasion,
  outlook: Exclude<Outlook, { stage: 'pending' }>,
  auto: AutoSync,
): Conditions {
  const { control, rival } = state.observed ?? {};
  const findings: Findings = {
    ...(outlook.stage === 'invalid' && { InvalidSpecError: outlook.problems }),
    ...(outlook.stage === 'failed' && specFindings(outlook.setup)),
    ...(outlook.stage === 'compared' && comparisonFindings(state, outlook, documents)),
    SyncError: auto.do === 'refuse' ? [auto.message] : [],
    ControllerConflictError:
      control === 'contested'
        ? [
            `another controller (${rival?.manager}) writes this Application's status, so synclog has stopped syncing it; stop one of the two`,
          ]
        : [],
    SecretValuesLostError: state.secretsLost
      ? [
          'the Secret values of the last render were lost with the database, and a new render could roll passwords; automated sync waits until a manual sync succeeds',
        ]
      : [],
  };
  const conditions: Conditions = {};
  for (const type of ConditionType.options) {
    const messages = findings[type];
    if (messages?.length) conditions[type] = { message: listSome(messages) };
  }
  if (outlook.stage === 'failed')
    conditions.ComparisonError = { ...outlook.failure, message: clip(outlook.failure.message) };
  return conditions;
}

function conditionChanges({ conditions }: ApplicationState, wanted: Conditions): Ruling[] {
  return ConditionType.options.flatMap((type): Ruling[] => {
    const [present, next] = [conditions[type], wanted[type]];
    if (!next) return present ? [{ type: 'ConditionCleared', data: { type } }] : [];
    const isSame = present?.message === next.message && present.output === next.output;
    return isSame ? [] : [{ type: 'ConditionSet', data: { type, message: next.message, output: next.output } }];
  });
}
