// What a chart's templates may call, as far as their text tells. In doubt, they may.
import { LRUCache } from 'lru-cache';
import { atMost } from '../../../lib/at-most.js';
import { Budget, LIMITS } from '../limits.js';
import { unpack } from '../registries/archive.js';
import { SourceError } from '../source-error.js';
import { FileSet } from '../tree/file-set.js';
import { type FileNode, memoryFile } from '../tree/nodes.js';

export interface ChartUses {
  /** Two renders may differ. */
  isUnstable: boolean;
  /** A template may read any file of the chart. */
  readsFiles: boolean;
}

const [UNSTABLE, FILES, TPL, DECODES] = [1, 2, 4, 8];
const ANYTHING = UNSTABLE | FILES | TPL | DECODES;

/** These count wherever they stand. `bcrypt`, `htpasswd` and `encryptAES` draw a salt. */
const RANDOM =
  /\b(?:rand(?:Alpha|Ascii|Numeric|Int|Bytes)|gen(?:PrivateKey|CA|SelfSignedCert|SignedCert)|uuidv4|bcrypt|htpasswd|encryptAES|getHostByName)/;
/** These are also words, and count only in an action. A date of what is no time is today's, and a map has no order. */
const RANDOM_WORDS =
  /(?<![\w.$"])(?:now|ago|date|dateInZone|date_in_zone|htmlDate|htmlDateInZone|durationRound|shuffle|keys|values)(?![\w"])/;
const IN_ACTIONS: [number, RegExp][] = [
  [UNSTABLE, RANDOM_WORDS],
  [FILES, /\bFiles\b/],
  [TPL, /(?<![\w.$])tpl\b/],
  [DECODES, /\bb(?:32|64)dec\b/],
];

/** What was found in templates, and in the text that only `tpl` can make a template of. */
interface Found {
  templates: number;
  others: number;
}

type Files = Iterable<[path: string, file: FileNode]>;

const scans = new LRUCache<string, Found, () => Promise<Found>>({
  ...atMost(20_000),
  fetchMethod: (_key, _stale, { context }) => context(),
  ignoreFetchAbort: true,
});

/** `settings` are the values that are given as arguments. */
export async function chartUses(files: Files, settings: string[] = []): Promise<ChartUses> {
  let uses: number;
  try {
    const budget = new Budget(LIMITS.checkoutBytes, 'the files of the source');
    const all = [...files];
    uses = (await scanAll(all.filter(holdsTemplates), budget, 0)).templates;
    if (uses & TPL) uses |= (await scanAll([...all, ['', memoryFile(settings.join('\n'))]], budget, 0)).others;
  } catch (error) {
    // If the fault is not just a file too large to look through, the render tells of it.
    if (!(error instanceof SourceError)) throw error;
    uses = ANYTHING;
  }
  const runsHiddenText = Boolean(uses & TPL && uses & DECODES);
  return {
    isUnstable: runsHiddenText || Boolean(uses & UNSTABLE),
    readsFiles: runsHiddenText || Boolean(uses & FILES),
  };
}

function isArchive(path: string): boolean {
  return path.endsWith('.tgz');
}

function holdsTemplates([path]: [string, FileNode]): boolean {
  return isArchive(path) || /(?:^|[/\\])templates[/\\]/.test(path);
}

async function scanAll(files: Files, budget: Budget, depth: number): Promise<Found> {
  const sum = { templates: 0, others: 0 };
  for (const [path, file] of files) {
    const kind = isArchive(path) ? 'archive' : holdsTemplates([path, file]) ? 'template' : 'other';
    const context = async (): Promise<Found> => {
      const bytes = await file.read(new Budget(LIMITS.scannedFileBytes, path));
      budget.charge(bytes.length);
      if (kind === 'archive') return scanArchive(bytes, budget, depth);
      return kind === 'template' ? { templates: usesIn(bytes), others: 0 } : { templates: 0, others: usesIn(bytes) };
    };
    // Not shared within an archive, which could hold itself and so wait for its own scan.
    const found = await (depth > 0 ? context() : scans.forceFetch(`${kind} ${file.id}`, { context }));
    sum.templates |= found.templates;
    sum.others |= found.others;
  }
  return sum;
}

async function scanArchive(archive: Buffer, budget: Budget, depth: number): Promise<Found> {
  if (depth >= LIMITS.dependencyDepth) return { templates: ANYTHING, others: ANYTHING };
  const { root, bytes } = await unpack(archive, 'a subchart');
  budget.charge(bytes);
  const files = new FileSet();
  await files.copy('', root, { path: '', node: root });
  return scanAll(files.entries(), budget, depth + 1);
}

function usesIn(bytes: Buffer): number {
  // Values may be in UTF-16, or in a quoted string with escapes for its white space.
  const text = bytes
    .toString('latin1')
    .replaceAll('\0', '')
    .replace(/\\[nrt]/g, ' ');
  const actions = actionsIn(text).join('\n');
  const uses = IN_ACTIONS.reduce((sum, [use, pattern]) => (pattern.test(actions) ? sum | use : sum), 0);
  return RANDOM.test(text) ? uses | UNSTABLE : uses;
}

/** Without comments. Where a string may hide an action's end, all the rest counts. */
function actionsIn(text: string): string[] {
  const actions: string[] = [];
  for (let start = text.indexOf('{{'), end; start >= 0; start = text.indexOf('{{', end)) {
    end = text.indexOf('}}', start);
    const action = text.slice(start, end);
    if (end >= 0 && /^\{\{(?:- )?\/\*/.test(action) && /\*\/(?: -)?$/.test(action)) continue;
    const isOpen = (quote: string): boolean => action.split(quote).length % 2 === 0;
    if (end < 0 || isOpen('"') || isOpen('`')) return [...actions, text.slice(start)];
    actions.push(action);
  }
  return actions;
}
