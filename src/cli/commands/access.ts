import type { QueryOf, RequestOf } from '../../contract/routes.js';
import { connect } from '../client/client.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { present } from '../output/format.js';
import { printFields, printTable } from '../output/table.js';
import { note, print } from '../output/terminal.js';
import { readTime } from '../times.js';
import type { OutputFlags } from './applications.js';

export interface AccessFlags extends OutputFlags {
  resource?: QueryOf<'who'>['resource'];
  project?: string;
  at?: string;
  group?: string[];
}

export async function whoami(flags: OutputFlags): Promise<void> {
  await present(flags.output, await (await connect(flags)).call('whoami'), ({ username, via, groups }) =>
    printFields([
      ['Name', username],
      ['Known by', via],
      ['Groups', groups.join(', ')],
    ]),
  );
}

export async function can(subject: string, action: string, name: string, flags: AccessFlags): Promise<ExitCode> {
  const query = { subject, group: flags.group, ...(await questionOf(action, name, flags)) };
  const answer = await (await connect(flags)).call('can', { query });
  await present(flags.output, answer, ({ allowed, object, rule, through = [] }) => {
    print(
      `${allowed ? 'Yes' : 'No'}: ${subject} ${allowed ? 'may' : 'may not'} ${action} ${object}.`,
      allowed ? 'green' : 'red',
    );
    if (rule) printFields([...through, rule].map(({ place, text }) => [place, text]));
    else print('No line allows it.');
  });
  return exitCodeOf(answer.allowed);
}

export async function who(action: string, name: string, flags: AccessFlags): Promise<void> {
  const answer = await (await connect(flags)).call('who', { query: await questionOf(action, name, flags) });
  const everyone = { anyone: 'anyone, without signing in', 'signed-in': 'everyone who signs in', name: '', person: '' };
  await present(flags.output, answer, ({ items, object }) => {
    if (items.length === 0) print(`The policy lets nobody ${action} ${object}.`);
    else
      printTable(items, {
        WHO: (item) => everyone[item.kind] || item.name,
        KIND: (item) => item.kind,
        THROUGH: (item) => item.through?.map(({ place }) => place).join(', '),
        BY: ({ rule }) => rule?.place,
        LINE: ({ rule }) => rule?.text,
      });
    note("The admin token, and those whom Kubernetes' own RBAC allows, are not listed.");
  });
}

async function questionOf(
  action: string,
  name: string,
  { resource, project, at }: AccessFlags,
): Promise<RequestOf<'who'>['query']> {
  return { action, name, resource, project, at: at && (await readTime('--at', at, 'end')) };
}
