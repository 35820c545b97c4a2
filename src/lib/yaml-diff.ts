import { structuredPatch } from 'diff';
import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';

/** The search for the shortest diff is quadratic in this. */
const MOST_EDITS = 2000;

const SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [
    new Type('!bigint', {
      kind: 'scalar',
      resolve: () => false,
      predicate: (value) => typeof value === 'bigint',
      represent: (value: unknown) => String(value),
    }),
  ],
});

export function toYaml(value: unknown, { sortKeys } = { sortKeys: false }): string {
  return dump(value, { schema: SCHEMA, sortKeys, lineWidth: -1, noRefs: true, skipInvalid: true });
}

/** The hunks of a unified diff between two objects as YAML. Null stands for an object that is not there. */
export function yamlDiff(before: unknown, after: unknown): string {
  const [old = '', next = ''] = [before, after].map((value) => (value ? toYaml(value, { sortKeys: true }) : ''));
  const patch =
    old && next ? structuredPatch('', '', old, next, '', '', { context: 3, maxEditLength: MOST_EDITS }) : null;
  return (patch?.hunks ?? [wholeHunk(old, next)])
    .flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldLines > 0 ? oldStart : 0},${oldLines} +${newLines > 0 ? newStart : 0},${newLines} @@`,
      ...lines,
    ])
    .map((line) => `${line}\n`)
    .join('');
}

function wholeHunk(old: string, next: string): ReturnType<typeof structuredPatch>['hunks'][number] {
  const marked = (sign: string, text: string): string[] =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => sign + line);
  const [removed, added] = [marked('-', old), marked('+', next)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}
