import type { Event, EventType } from '../../domain/events/index.js';
import { formatRef, resourceKey } from '../../domain/resource.js';
import { listSome } from '../../lib/text.js';
import type { Explanation, ManifestDiff, OperationDetail, ResourceEvidence } from '../../contract/records.js';
import { addressOf, applicationFilter } from '../client/application-name.js';
import { type Client, connect } from '../client/client.js';
import { linesOf, printDiffLines } from '../output/diff.js';
import { count, dateTime, kindOf, present, shortId, shortRevisions, took } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { oneLine, print } from '../output/terminal.js';
import type { OutputFlags } from './applications.js';

/** How much of each part fits one screen. */
const BRIEF = { attempts: 5, failures: 5, resources: 8, events: 5, lines: 40 };
const FULL = { attempts: Infinity, failures: Infinity, resources: Infinity, events: Infinity, lines: Infinity };
type Room = typeof BRIEF;

type ExplainFlags = OutputFlags & { full?: true; bundle?: string };

interface Condition {
  type: string;
  message: string;
}

export async function explain(given: string, flags: ExplainFlags): Promise<void> {
  const client = await connect(flags);
  const holds = flags.output === 'table' ? await holdsOn(client, given, flags) : [];
  for (const sentence of holds) print(oneLine(sentence), 'yellow');
  const last = await lastSyncOf(client, given, flags).catch((error: unknown) => {
    if (holds.length === 0) throw error;
    return null;
  });
  if (last === null) return;
  if (holds.length > 0) print();
  const id = last ?? given;
  await present(flags.output, await client.call('explain', { params: { id } }), (explanation) => {
    const room = flags.full ? FULL : BRIEF;
    printSummary(explanation);
    if (explanation.guardRails.length > 0) heading('Guard rails');
    for (const sentence of explanation.guardRails) print(`  ${oneLine(sentence)}`);
    printFailures(explanation, room);
    for (const evidence of explanation.evidence) printEvidence(evidence, room);
    printAttempts(explanation, room);
    printChanges(explanation, room);
    printDiffs(explanation, room);
    const { redacted, redactedContents = {} } = explanation;
    const lacking = redacted.map((digest) => `${redactedContents[digest] ?? 'a blob'} (${digest})`);
    if (lacking.length > 0) print(`\nRedacted, and so not shown: ${listSome(lacking, ', ', 5)}`);
  });
}

/** Why an application is not being synced just now, or was not at a bundle's end. Nothing for the id of an operation. */
async function holdsOn(client: Client, name: string, flags: ExplainFlags): Promise<string[]> {
  const conditions = await conditionsOf(client, name, flags).catch(() => []);
  return conditions
    .filter(({ type }) => type === 'DependencyNotReady' || type === 'RolledBack' || type === 'Paused')
    .map(({ type, message }) => `${type}: ${message}`);
}

async function conditionsOf(client: Client, name: string, flags: ExplainFlags): Promise<Condition[]> {
  if (!flags.bundle) return (await client.call('getApplication', addressOf(name, flags))).status.conditions ?? [];
  const conditions = new Map<string, Condition>();
  const type: EventType[] = ['ConditionSet', 'ConditionCleared', 'ApplicationRemoved'];
  for await (const page of client.pages('listEvents', { ...applicationFilter(name, flags), type })) {
    for (const event of page as Event[]) {
      if (event.type === 'ConditionSet') conditions.set(event.data.type, event.data);
      else if (event.type === 'ConditionCleared') conditions.delete(event.data.type);
      else conditions.clear();
    }
  }
  return [...conditions.values()];
}

/** A name wins over the start of an id, which `db` or `cafe` could be too. A dry-run is no sync. */
async function lastSyncOf(client: Client, name: string, flags: OutputFlags): Promise<string | undefined> {
  const isName = name.includes('/') || flags.appNamespace !== undefined;
  if (!isName && !/^[a-z0-9][-a-z0-9.]*$/.test(name)) return undefined;
  for await (const page of client.pages('listOperations', applicationFilter(name, flags))) {
    const last = page.find(({ dryRun }) => !dryRun);
    if (last) return last.id;
  }
  if (isName || !/^[0-9a-f-]+$/.test(name))
    throw new Error(`No operation ${name}, and no sync of an application of that name, is on record.`);
  return undefined;
}

function heading(text: string): void {
  print(`\n${oneLine(text)}`, 'bold');
}

function askedBy({ actor, declaredBy }: OperationDetail): string {
  return declaredBy ? `${actor}, which says that it is ${declaredBy} (not verified)` : actor;
}

function printSummary({ operation, failures, termination }: Explanation): void {
  const { phase, attempts, commit, finishedAt, message } = operation;
  const lasted = finishedAt ? ` after ${took(operation)}` : '';
  // Any other message only repeats the failures, which get their own part.
  const addsToFailures = failures.length === 0 || !finishedAt || message.startsWith('Operation ');
  printFields([
    ['Operation', operation.id],
    ['Application', operation.application],
    ['Result', `${phase}${lasted}, ${count(attempts, 'attempt')}`],
    ['Message', addsToFailures ? message : undefined],
    ['Started', dateTime(operation.startedAt)],
    ['Revision', operation.revisions.join(', ')],
    ['Commit', commit && `${commit.subject} (${commit.author}, ${dateTime(commit.time)})`],
    ['Trigger', `${kindOf(operation)}${operation.rollbackOf ? ` to ${shortId(operation.rollbackOf)}` : ''}`],
    ['Asked by', askedBy(operation)],
    ['Reason', operation.reason],
    ['Terminated by', termination && [termination.actor, termination.reason].filter(Boolean).join(': ')],
    ['Health after', operation.health],
  ]);
}

function printFailures({ failures, toolOutput }: Explanation, room: Room): void {
  if (failures.length > 0) heading('What failed');
  for (const { resource, field, reason, message, permanent } of failures.slice(0, room.failures)) {
    print(oneLine(`  ${formatRef(resource)}${field ? `, field ${field}` : ''}`), 'red');
    print(oneLine(`    ${reason}: ${message}${permanent ? ' (permanent: it needs an edit)' : ''}`));
  }
  printRest(failures.length - room.failures, 'failure');
  if (!toolOutput) return;
  heading('What the tool said');
  const lines = linesOf(toolOutput);
  for (const line of lines.slice(0, room.lines)) print(`  ${line}`);
  printRest(lines.length - room.lines, 'line');
}

function printEvidence({ resource, causes = [], containers, events, gaps }: ResourceEvidence, room: Room): void {
  heading(`What the cluster knew of ${formatRef(resource)}`);
  for (const { message } of causes) print(oneLine(`  Cause: ${message}`), 'red');
  for (const { pod, container, state, reason, exitCode, restarts } of containers.slice(0, room.events)) {
    const facts = [
      state,
      reason,
      exitCode !== undefined && `exit code ${exitCode}`,
      restarts > 0 && count(restarts, 'restart'),
    ];
    print(oneLine(`  ${pod}/${container}: ${facts.filter(Boolean).join(', ')}`));
  }
  const warningsFirst = events.toSorted((a, b) => Number(b.type === 'Warning') - Number(a.type === 'Warning'));
  for (const { about, type, reason, message, count: times } of warningsFirst.slice(0, room.events)) {
    print(oneLine(`  ${type} ${reason} on ${about}${times > 1 ? ` (${times} times)` : ''}: ${message}`));
  }
  for (const gap of gaps) print(oneLine(`  Not known: ${gap}`));
}

function printAttempts({ attempts }: Explanation, room: Room): void {
  if (attempts.length < 2) return;
  print();
  printTable(attempts.slice(-room.attempts), {
    ATTEMPT: ({ attempt }) => attempt,
    STARTED: ({ startedAt }) => dateTime(startedAt),
    TOOK: took,
    RESULT: ({ phase }) => phase,
    MESSAGE: ({ failures, message }) =>
      failures.length > 0
        ? listSome(
            failures.map(({ resource, reason }) => `${formatRef(resource)}: ${reason}`),
            '; ',
            3,
          )
        : message,
  });
}

function printChanges({ operation, resources }: Explanation, room: Room): void {
  if (operation.origin !== 'synclog')
    return print("\nThis sync is known only from the Application's status, so its steps are not on record.");
  heading(`Changed in the cluster${operation.changes.length === 0 ? ': nothing' : ''}`);
  printByAction(
    operation.changes.map(({ action, resource }) => [action, formatRef(resource)]),
    room,
  );

  const changed = new Set(operation.changes.map(({ resource }) => resourceKey(resource)));
  const others = resources.filter(({ resource }) => !changed.has(resourceKey(resource)));
  if (others.length > 0) heading(operation.dryRun ? 'What a real sync would do' : 'Not changed');
  printByAction(
    others.map(({ action, resource, message }) => [
      action === 'pending' ? 'not applied' : action,
      action === 'skipped' ? `${formatRef(resource)} (${message})` : formatRef(resource),
    ]),
    room,
  );
}

function printByAction(items: [action: string, name: string][], room: Room): void {
  for (const action of new Set(items.map(([action]) => action))) {
    const names = items.filter((item) => item[0] === action).map(([, name]) => name);
    const rest = names.length > room.resources ? `, and ${names.length - room.resources} more` : '';
    print(oneLine(`  ${action.padEnd(12)} ${names.slice(0, room.resources).join(', ')}${rest}`));
  }
}

function printDiffs({ diffs, lastGood, failures, operation }: Explanation, room: Room): void {
  if (operation.manifests === null || operation.trigger === 'deletion') return;
  const base = lastGood && `the last good sync (${shortId(lastGood.id)}, ${shortRevisions([lastGood.revision])})`;
  if (!diffs)
    return print(
      `\nThe manifests cannot be compared with those of ${base ?? 'an earlier sync'}: they are not on record.`,
    );
  heading(
    base
      ? `Manifests against ${base}${diffs.length === 0 ? ': the same' : ''}`
      : 'Manifests (no sync had succeeded before)',
  );

  const failed = new Set(failures.map(({ resource }) => resourceKey(resource)));
  const rank = ({ resource }: ManifestDiff): number => (failed.has(resourceKey(resource)) ? 0 : 1);
  const lines = diffs
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap(({ resource, change, diff, omitted }) => [
      oneLine(`===== ${formatRef(resource)} ${change}${omitted ? ` (${omitted})` : ''} =====`),
      ...linesOf(diff ?? ''),
    ]);
  printDiffLines(lines.slice(0, room.lines));
  printRest(lines.length - room.lines, 'line');
}

function printRest(rest: number, noun: string): void {
  if (rest > 0) print(`… and ${count(rest, `more ${noun}`)}; --full shows all`, 'dim');
}
