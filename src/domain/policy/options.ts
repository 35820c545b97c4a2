export type OptionLevel = 'application' | 'resource' | 'compare-application' | 'compare-resource';

interface Option {
  /** None for an option that is written bare, without `=`. */
  values: string[];
  levels: OptionLevel[];
}

const BOOLEAN = ['true', 'false'];
const EITHER: OptionLevel[] = ['application', 'resource'];

export const OPTIONS: ReadonlyMap<string, Option> = new Map<string, Option>([
  ['Prune', { values: [...BOOLEAN, 'confirm'], levels: EITHER }],
  ['Delete', { values: [...BOOLEAN, 'confirm'], levels: EITHER }],
  ['PruneLast', { values: BOOLEAN, levels: EITHER }],
  ['PrunePropagationPolicy', { values: ['foreground', 'background', 'orphan'], levels: ['application'] }],
  ['Validate', { values: BOOLEAN, levels: EITHER }],
  ['SkipDryRunOnMissingResource', { values: BOOLEAN, levels: EITHER }],
  ['ApplyOutOfSyncOnly', { values: BOOLEAN, levels: ['application'] }],
  ['Replace', { values: BOOLEAN, levels: EITHER }],
  ['Force', { values: BOOLEAN, levels: ['resource'] }],
  ['ServerSideApply', { values: BOOLEAN, levels: EITHER }],
  ['ClientSideApplyMigration', { values: BOOLEAN, levels: ['application'] }],
  ['CreateNamespace', { values: BOOLEAN, levels: ['application'] }],
  ['FailOnSharedResource', { values: BOOLEAN, levels: ['application'] }],
  ['RespectIgnoreDifferences', { values: BOOLEAN, levels: ['application'] }],
  // An Application is itself a resource of its parent, so it may carry a resource's compare option.
  ['IgnoreExtraneous', { values: [], levels: ['compare-resource', 'compare-application'] }],
  ['ServerSideDiff', { values: BOOLEAN, levels: ['compare-application'] }],
  ['IncludeMutationWebhook', { values: BOOLEAN, levels: ['compare-application'] }],
]);

const PLACES: Record<OptionLevel, string> = {
  application: "the Application's syncOptions",
  resource: "a resource's sync-options annotation",
  'compare-application': "the Application's compare-options annotation",
  'compare-resource': "a resource's compare-options annotation",
};

const MAX_SHOWN_LENGTH = 80;
const MAX_TYPOS = 3;

/** The value of the first `name=value`. An option that is written bare, such as `IgnoreExtraneous`, gives ''. */
export function optionValue(options: string[], name: string): string | undefined {
  if (OPTIONS.get(name)?.values.length === 0) return options.includes(name) ? '' : undefined;
  return options.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1);
}

export function splitOptions(annotation: string | undefined): string[] {
  // A manifest's annotation may be of any type until a server has judged it.
  if (typeof annotation !== 'string') return [];
  return annotation
    .split(',')
    .map((option) => option.trim())
    .filter(Boolean);
}

/** A message for each option that has no effect: misspelt, with a bad value, in the wrong place or contradicted. */
export function unknownOptions(options: string[], level: OptionLevel): string[] {
  return [...new Set(options)].flatMap((text) => {
    const fault = faultOf(text, options, level);
    return fault ? [`Option ${JSON.stringify(text.slice(0, MAX_SHOWN_LENGTH))} ${fault}`] : [];
  });
}

function faultOf(text: string, options: string[], level: OptionLevel): string | null {
  const [name = ''] = text.split('=', 1);
  const option = OPTIONS.get(name);
  if (!option) {
    const meant = closestName(name.trim());
    return meant ? `is unknown; did you mean ${meant}?` : 'is unknown';
  }
  if (!option.levels.includes(level)) {
    return `has no effect in ${PLACES[level]}; it belongs in ${option.levels.map((one) => PLACES[one]).join(' or ')}`;
  }
  if (option.values.length === 0) return text === name ? null : `takes no value; did you mean ${name}?`;
  const forms = option.values.map((value) => `${name}=${value}`);
  if (!forms.includes(text)) return `has no valid value; did you mean ${forms.join(' or ')}?`;
  return text === `${name}=${optionValue(options, name)}` ? null : `has no effect after another value of ${name}`;
}

function closestName(name: string): string | undefined {
  const typed = name.slice(0, MAX_SHOWN_LENGTH).toLowerCase();
  return [...OPTIONS.keys()]
    .map((known) => ({ known, typos: editDistance(typed, known.toLowerCase()) }))
    .filter(({ known, typos }) => typos <= Math.min(MAX_TYPOS, known.length / 2))
    .sort((a, b) => a.typos - b.typos)[0]?.known;
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let line = 0; line < a.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < b.length; column++) {
      const replace = (above[column] ?? 0) + Number(a[line] !== b[column]);
      row.push(Math.min(replace, (above[column + 1] ?? 0) + 1, (row[column] ?? 0) + 1));
    }
    above = row;
  }
  return above[b.length] ?? 0;
}

/** Whether an option that may stand on the application, on the manifest or on the live object is on. */
export function isOn(name: string, ...optionLists: (string[] | undefined)[]): boolean {
  return optionLists.some((options) => options?.includes(`${name}=true`));
}
