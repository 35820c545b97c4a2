import { SetDiff } from '../../contract/sets.js';
import { isObject, type JsonObject, listAt, textAt, valueAt } from '../../lib/json.js';
import { yamlDiff } from '../../lib/yaml-diff.js';
import { setAddressOf } from '../client/application-name.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { readTextFile } from '../files.js';
import { count, present } from '../output/format.js';
import { connect } from '../client/client.js';
import { note, print } from '../output/terminal.js';
import { code, markdownDiffs } from '../output/markdown.js';
import { linesOf, printDiffLines } from '../output/diff.js';
import type { SetFlags } from './sets.js';

export interface SetDiffFlags extends SetFlags {
  file?: string;
  revision?: string;
}

type Change = SetDiff['changes'][number];

const EFFECTS = { create: 'made', update: 'changed', delete: 'deleted' };
const ORDER: Change['action'][] = ['delete', 'update', 'create'];

export async function diff(given: string | undefined, flags: SetDiffFlags): Promise<ExitCode> {
  const { name, result } = await fetchDiff(given, flags);
  // Deletions come first, since a comment may have no room for the rest.
  const changes = ORDER.flatMap((action) => result.changes.filter((change) => change.action === action));
  await present(flags.output, result, () => {
    if (flags.output === 'markdown') return print(toMarkdown(name, { ...result, changes }));
    for (const change of changes) {
      print(`===== ${change.application} ${effectOf(change)} =====`, 'bold');
      printDiffLines(linesOf(yamlDiff(change.live, change.wanted)));
      print();
    }
    result.problems.forEach((problem) => print(problem, 'red'));
    (changes.length > 0 ? print : note)(summaryOf(result));
  });
  return exitCodeOf(result.problems.length === 0 && changes.every(({ spared }) => spared));
}

async function fetchDiff(given: string | undefined, flags: SetDiffFlags): Promise<{ name: string; result: SetDiff }> {
  if (flags.file === undefined) {
    if (given === undefined) throw new Error('Name a set, or give --file.');
    const { params, query } = setAddressOf(given, flags);
    const request = { params, query: { ...query, revision: flags.revision } };
    return { name: given, result: await (await connect(flags)).call('diffSet', request) };
  }
  const { name, metadata, spec } = await readSet(flags.file, given?.split('/').at(-1));
  const { params, query } = setAddressOf(given ?? name, flags);
  query.appsetNamespace ??= textAt(metadata, 'namespace');
  return {
    name,
    result: await (await connect(flags)).call('diffSetSpec', { params, query, body: { metadata, spec } }),
  };
}

async function readSet(
  file: string,
  wanted?: string,
): Promise<{ name: string; metadata: JsonObject; spec: JsonObject }> {
  const { YamlReader } = await import('../../infra/sources/yaml.js');
  const [set, another] = new YamlReader()
    .read(readTextFile(file), file)
    .flatMap(({ value }) => (textAt(value, 'kind') === 'List' ? listAt(value, 'items') : [value]))
    .filter((value) => textAt(value, 'kind') === 'ApplicationSet')
    .filter((value) => !wanted || textAt(value, 'metadata', 'name') === wanted);
  if (!set) throw new Error(`${file} holds no ApplicationSet${wanted ? ` ${wanted}` : ''}.`);
  if (another) throw new Error(`${file} holds more than one ApplicationSet: name the one that you mean.`);
  const [name, metadata, spec] = [textAt(set, 'metadata', 'name'), valueAt(set, 'metadata'), valueAt(set, 'spec')];
  if (!name || !isObject(metadata) || !isObject(spec))
    throw new Error(`${file}: the set needs metadata.name and spec.`);
  return { name, metadata, spec };
}

function effectOf({ action, spared }: Change): string {
  return spared ? `would not be ${EFFECTS[action]}: ${spared}` : `would be ${EFFECTS[action]}`;
}

function summaryOf({ changes, unchanged, needsApproval }: SetDiff): string {
  const amount = (action: Change['action']): number =>
    changes.filter((one) => one.action === action && !one.spared).length;
  const made = `${count(amount('create'), 'Application')} would be made`;
  const summary = `${made}, ${amount('update')} changed and ${amount('delete')} deleted; ${unchanged} unchanged.`;
  return needsApproval ? `${summary} The deletions would wait for approval.` : summary;
}

function toMarkdown(name: string, result: SetDiff): string {
  const problems = result.problems.slice(0, 20).map((problem) => `\n\n- ${code(problem)}`);
  return markdownDiffs(
    `### ApplicationSet ${code(name)}\n\n${summaryOf(result)}${problems.join('')}`,
    result.changes.map((change) => ({
      heading: `${code(change.application)} ${effectOf(change)}`,
      hunks: yamlDiff(change.live, change.wanted),
    })),
  );
}
