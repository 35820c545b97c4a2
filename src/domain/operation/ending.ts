import type { Documents } from '../documents.js';
import type { DataOf } from '../events/index.js';
import type { AttemptFailure } from '../events/syncing.js';
import { formatRef } from '../resource.js';
import type { Problems } from '../setup.js';
import { targetOf } from '../target.js';
import { listSome } from '../../lib/text.js';
import { type NextStep, record } from './effects.js';
import type { OperationInputs } from './inputs.js';
import { resultsOf } from './results.js';
import type { OperationState } from './state.js';

interface Ending {
  operation: OperationState;
  inputs: OperationInputs | Problems;
  documents: Documents;
}

type Summary = Pick<DataOf<'OperationSucceeded'>, 'attempts' | 'revisions' | 'results' | 'target'>;

function summarize({ operation, inputs, documents }: Ending, countsAsTried: boolean): Summary {
  const { started, render, attempt, revisions } = operation;
  const setup = 'setup' in inputs ? inputs.setup : null;
  const isPartial =
    started.dryRun || started.trigger === 'deletion' || (started.selective && started.trigger !== 'self-heal');
  const target = setup && render ? targetOf(setup, render, documents) : (started.target ?? null);
  return {
    attempts: attempt.number,
    revisions,
    results: documents.write(resultsOf(operation, setup?.options.includes('ApplyOutOfSyncOnly=true'))),
    target: countsAsTried && !isPartial ? target : null,
  };
}

export function succeed(ending: Ending): NextStep {
  const data = { ...summarize(ending, true), message: successMessage(ending.operation) };
  return record({ type: 'OperationSucceeded', data });
}

function successMessage({ started, attempt }: OperationState): string {
  if (started.trigger === 'deletion') return 'successfully deleted';
  if (!started.dryRun) return `successfully synced (${attempt.tasks.length > 0 ? 'all tasks run' : 'no more tasks'})`;
  const unchecked = attempt.tasks
    .filter(({ stage, deferral }) => stage.name !== 'skipped' && deferral !== null)
    .map(({ resource }) => formatRef(resource));
  const rest = unchecked.length > 0 ? `; could not be checked until a real sync: ${listSome(unchecked, ', ')}` : '';
  return `successfully synced (dry run)${rest}`;
}

export function failForGood(ending: Ending, { phase, message, cause, failures, output }: AttemptFailure): NextStep {
  const retries = ending.operation.attempt.number - 1;
  const gaveWay = cause === 'Superseded' || cause === 'Released';
  const suffix = retries > 0 && !gaveWay && cause !== 'Terminated' ? ` (retried ${retries} times).` : '';
  const data = { ...summarize(ending, !gaveWay), phase, message: message + suffix, cause, failures, output };
  return record({ type: 'OperationFailed', data });
}
