import type { Application } from '../../contract/applications.js';
import { addressOf, type ApplicationFlags } from '../client/application-name.js';
import { type Client, connect } from '../client/client.js';
import { APPLICATION_COLUMNS, nameOf, printApplication } from '../output/application.js';
import { dateTime, type Format, present } from '../output/format.js';
import { printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';
import { readTime } from '../times.js';

export interface OutputFlags extends ApplicationFlags {
  output: Format;
}

export interface ListFlags extends OutputFlags {
  project?: string[];
  selector?: string;
  repo?: string;
  health?: string[];
}

export interface RefreshFlags extends OutputFlags {
  refresh?: true;
  hardRefresh?: true;
}

export async function list(flags: ListFlags): Promise<void> {
  const { appNamespace, project, selector, repo } = flags;
  const client = await connect(flags);
  const all = await client.call('listApplications', { query: { appNamespace, project, selector, repo } });
  const items = all.items.filter(({ status }) => flags.health?.includes(status.health?.status ?? 'Unknown') ?? true);
  await present(flags.output, items, () => {
    if (flags.output === 'name') items.forEach((application) => print(nameOf(application)));
    else if (items.length === 0) note('No applications.');
    else printTable(items, APPLICATION_COLUMNS);
  });
}

export function fetchApplication(client: Client, name: string, flags: RefreshFlags): Promise<Application> {
  const { params, query } = addressOf(name, flags);
  const refresh = flags.hardRefresh ? 'hard' : flags.refresh && 'normal';
  return client.call('getApplication', { params, query: { ...query, refresh } });
}

export async function get(name: string, flags: RefreshFlags): Promise<void> {
  await present(flags.output, await fetchApplication(await connect(flags), name, flags), printApplication);
}

export async function toolOutput(name: string, flags: OutputFlags): Promise<void> {
  const { items } = await (await connect(flags)).call('toolOutput', addressOf(name, flags));
  await present(flags.output, items, () => {
    if (items.length === 0) note(`No rendering tool has failed for ${name}.`);
    for (const { about, text } of items) {
      print(`${about}:`, 'bold');
      print(text);
    }
  });
}

export interface TerminateFlags extends OutputFlags {
  reason?: string;
}

export async function terminate(name: string, flags: TerminateFlags): Promise<void> {
  const client = await connect(flags);
  const { params, query } = addressOf(name, flags);
  const terminated = await client.call('terminate', { params, query: { ...query, reason: flags.reason } });
  await present(flags.output, terminated, ({ operation }) => print(`Asked operation ${operation} of ${name} to stop.`));
}

export async function state(name: string, flags: OutputFlags & { at: string }): Promise<void> {
  const { params, query } = addressOf(name, flags);
  const at = /^\d+$/.test(flags.at) ? flags.at : await readTime('--at', flags.at, 'end');
  const client = await connect(flags);
  const { application, ...moment } = await client.call('pastState', { params, query: { ...query, at } });
  await present(flags.output, { ...application, at: moment }, () => {
    const gone = moment.present ? '' : ' It had been deleted by then.';
    print(`As of position ${moment.position}, ${dateTime(moment.time)}.${gone}\n`);
    printApplication(application);
    if (moment.redacted) print(`\nRedacted, and so not shown: ${moment.redacted.join(', ')}`);
  });
}
