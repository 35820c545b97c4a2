export type LabelSelector = (labels: Record<string, string> | undefined) => boolean;

const KEY = String.raw`([\w./-]+)`;
const EXISTS = new RegExp(`^(!?)\\s*${KEY}$`);
const EQUALS = new RegExp(String.raw`^${KEY}\s*(==?|!=)\s*([\w.-]*)$`);
const IN_SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);

/** Reads a selector as `kubectl -l` does. Throws on one that it cannot read. */
export function parseLabelSelector(text: string): LabelSelector {
  const requirements = text.split(/,(?![^()]*\))/).map((part) => parseRequirement(part.trim()));
  return (labels = {}) => requirements.every((holds) => holds(new Map(Object.entries(labels))));
}

function parseRequirement(text: string): (labels: Map<string, string>) => boolean {
  const [, not, existing] = EXISTS.exec(text) ?? [];
  if (existing) return (labels) => labels.has(existing) === !not;

  const [, key, operator, list = ''] = EQUALS.exec(text) ?? IN_SET.exec(text) ?? [];
  if (!key) throw new Error(`"${text}" is not a label requirement, such as team=shop, tier!=test or env in (dev,qa)`);
  const values: (string | undefined)[] = list.split(',').map((value) => value.trim());
  return (labels) => values.includes(labels.get(key)) !== (operator === '!=' || operator === 'notin');
}
