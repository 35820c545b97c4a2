import type { Diff } from '../../contract/applications.js';
import { formatRef } from '../../domain/resource.js';
import { yamlDiff } from '../../lib/yaml-diff.js';
import { addressOf } from '../client/application-name.js';
import { type Client, connect } from '../client/client.js';
import { EXIT, type ExitCode, exitCodeOf } from '../exit.js';
import { readLocalFiles } from '../local-files.js';
import { linesOf, printDiffLines } from '../output/diff.js';
import { count, present, shortRevisions } from '../output/format.js';
import { code, markdownDiffs } from '../output/markdown.js';
import { note, print } from '../output/terminal.js';
import { fetchApplication, type RefreshFlags } from './applications.js';

export interface DiffFlags extends RefreshFlags {
  revision?: string[];
  local?: string;
}

type ResourceDiff = Diff['resources'][number];

export async function diff(name: string, flags: DiffFlags): Promise<ExitCode> {
  const { revisions, resources: all } = await fetchDiff(await connect(flags), name, flags);
  const resources = all.filter(({ status }) => status !== 'Synced');
  const against = flags.local ? 'the local files' : shortRevisions(revisions);

  await present(flags.output, { revisions, resources }, () => {
    if (flags.output === 'markdown') print(toMarkdown(name, against, resources));
    else if (resources.length === 0) note(`No differences between the cluster and ${against}.`);
    else resources.forEach(printResource);
  });
  const differs = resources.some(({ status }) => status === 'OutOfSync');
  return resources.length > 0 && !differs ? EXIT.trouble : exitCodeOf(!differs);
}

async function fetchDiff(client: Client, name: string, flags: DiffFlags): Promise<Diff> {
  const { params, query } = addressOf(name, flags);
  const application =
    flags.local || flags.refresh || flags.hardRefresh ? await fetchApplication(client, name, flags) : undefined;
  if (!application || !flags.local)
    return client.call('diff', { params, query: { ...query, revision: flags.revision } });
  const files = readLocalFiles(application, flags.local);
  return client.call('diffLocal', { params, query, body: { files } });
}

function effectOf({ status, live, failure, requiresPruning, spared, withheld }: ResourceDiff): string {
  if (withheld) return "exists, and is not this application's; only those who may sync see it";
  if (status === 'Unknown') return 'could not be compared';
  if (failure) return 'would be refused';
  if (requiresPruning) return spared ? `is no longer rendered, and would be kept (${spared})` : 'would be pruned';
  return live ? 'would change' : 'would be created';
}

/** Without a prediction, the whole of the live object would show as removed. */
function hunksOf({ live, predicted, requiresPruning }: ResourceDiff): string {
  if (requiresPruning) return yamlDiff(live, null);
  return predicted ? yamlDiff(live, predicted) : '';
}

function printResource(item: ResourceDiff): void {
  print(`===== ${formatRef(item.resource)} ${effectOf(item)} =====`, 'bold');
  if (item.failure) print(item.failure.message, 'red');
  printDiffLines(linesOf(hunksOf(item)));
  print();
}

export function toMarkdown(name: string, against: string, resources: ResourceDiff[]): string {
  const subject = `${code(name)} against ${code(against)}`;
  if (resources.length === 0) return `### ${subject}: no differences`;
  return markdownDiffs(
    `### ${subject}: ${count(resources.length, 'difference')}`,
    resources.map((item) => ({
      heading: `${code(formatRef(item.resource))} ${effectOf(item)}`,
      message: item.failure?.message,
      hunks: hunksOf(item),
    })),
  );
}
