import { ApplicationSet, SetCause, SetExplanation, SetHistoryEntry } from '../../contract/sets.js';
import { flatten } from '../../domain/set/templating.js';
import { qualifiedName } from '../../domain/streams.js';
import { isObject, listAt } from '../../lib/json.js';
import { setAddressOf } from '../client/application-name.js';
import type { ClientFlags } from '../client/find-server.js';
import { count, dateTime, type Format, present } from '../output/format.js';
import { connect } from '../client/client.js';
import { type Columns, printFields, printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';

export interface SetFlags extends ClientFlags {
  appsetNamespace?: string;
  output: Format;
}

const nameOf = ({ metadata }: ApplicationSet): string => qualifiedName(metadata);

const generatorsOf = ({ spec }: ApplicationSet): string =>
  listAt(spec, 'generators')
    .filter(isObject)
    .flatMap((generator) => Object.keys(generator).filter((key) => key !== 'selector'))
    .join(',');

const said = ({ message, actor }: SetCause): string => `${message}${actor ? `, by ${actor}` : ''}`;

const CHANGE_COLUMNS: Columns<SetHistoryEntry> = {
  TIME: ({ time }) => dateTime(time),
  APPLICATION: ({ application }) => application,
  ACTION: ({ action }) => action,
  OUTCOME: ({ outcome }) => outcome,
  WHY: ({ cause, approval, fields, failure }) =>
    [said(cause), approval && said(approval), fields && `changes ${fields.join(', ')}`, failure]
      .filter(Boolean)
      .join('; '),
};

export async function list(flags: SetFlags): Promise<void> {
  const { items } = await (
    await connect(flags)
  ).call('listSets', { query: { appsetNamespace: flags.appsetNamespace } });
  await present(flags.output, items, () => {
    if (flags.output === 'name') return items.forEach((set) => print(nameOf(set)));
    if (items.length === 0) return note('No ApplicationSets.');
    printTable(items, {
      NAME: nameOf,
      GENERATORS: generatorsOf,
      APPLICATIONS: ({ synclog }) => synclog.applications.length,
      CONTROL: ({ synclog }) => synclog.control,
      HEALTH: ({ status }) => status.health?.status ?? 'Unknown',
      MESSAGE: ({ status: { health } }) => (health?.status === 'Healthy' ? '' : health?.message),
    });
  });
}

export async function get(name: string, flags: SetFlags): Promise<void> {
  const set = await (await connect(flags)).call('getSet', setAddressOf(name, flags));
  await present(flags.output, set, ({ status, synclog: { control, applications, held } }) => {
    printFields([
      ['Name', nameOf(set)],
      ['Generators', generatorsOf(set)],
      ['Control', control],
      ['Health', status.health?.status ?? 'Unknown'],
      ['Owns', count(applications.length, 'Application')],
    ]);
    for (const condition of status.conditions?.filter((one) => one.status === 'True') ?? [])
      print(`\n${condition.type}: ${condition.message}`);
    const rollouts = new Map(status.applicationStatus?.map((rollout) => [rollout.application, rollout]));
    if (applications.length > 0) print();
    printTable(applications, {
      APPLICATION: (application) => application,
      STEP: (application) => rollouts.get(application)?.step,
      ROLLOUT: (application) => rollouts.get(application)?.status,
      DELETION: (application) => (held.includes(application) ? 'waits for approval' : ''),
    });
  });
}

export async function history(name: string, flags: SetFlags & { limit?: number }): Promise<void> {
  const { params, query } = setAddressOf(name, flags);
  const changes: SetHistoryEntry[] = [];
  for await (const page of (await connect(flags)).pages('setHistory', query, flags.limit, params))
    changes.push(...page);
  await present(flags.output, changes, () =>
    changes.length > 0 ? printTable(changes, CHANGE_COLUMNS) : note(`${name} has changed no Application.`),
  );
}

export async function explain(name: string, application: string, flags: SetFlags): Promise<void> {
  const { params, query } = setAddressOf(name, flags);
  const client = await connect(flags);
  const explanation = await client.call('explainSetApplication', { params: { ...params, application }, query });
  await present(flags.output, explanation, ({ generated, history: changes }) => {
    print(verdictOf(explanation), 'bold');
    if (generated?.parameters) {
      print();
      printFields(Object.entries(flatten(generated.parameters)));
    }
    if (changes.length > 0) print();
    printTable(changes, CHANGE_COLUMNS);
  });
}

function verdictOf({ application, exists, generated, history: changes }: SetExplanation): string {
  const why = (cause: SetCause): string => `${dateTime(cause.time)}: ${said(cause)}`;
  if (generated) {
    const state = exists ? 'exists because' : 'is not in the set, although';
    return `${application} ${state} ${generated.generator} gives it, since ${why(generated.since)}.`;
  }
  const last = changes.findLast(({ action }) => action === 'delete');
  const isRemoved = !exists || last?.outcome === 'Succeeded';
  const state = isRemoved ? 'was removed' : 'still exists, and is no longer generated';
  return last ? `${application} ${state}. The cause was on ${why(last.cause)}.` : `${application} is not generated.`;
}
