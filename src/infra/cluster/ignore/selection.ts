import { isObject, valueAt, type Json } from '../../../lib/json.js';

export type Step = string | number;
export type Path = Step[];

/** Some of the paths of one document, as a tree. */
export interface Selection {
  /** Set where a path ends. A `weak` one overrides a manifest's value, but never adds to the manifest. */
  end?: 'strong' | 'weak';
  children: Map<Step, Selection>;
}

export function selectionOf(strong: Path[], weak: Path[] = []): Selection {
  const root: Selection = { children: new Map() };
  for (const path of weak) path.reduce(branch, root).end = 'weak';
  for (const path of strong) path.reduce(branch, root).end = 'strong';
  return root;
}

function branch(selection: Selection, step: Step): Selection {
  const child = selection.children.get(step) ?? { children: new Map() };
  selection.children.set(step, child);
  return child;
}

export function childAt(value: Json | undefined, step: Step): Json | undefined {
  if (typeof step === 'string') return valueAt(value, step);
  return Array.isArray(value) ? value[step] : undefined;
}

/** The path that an RFC 6901 pointer names in a document. None for a malformed pointer. */
export function pointerPaths(pointer: string, document: Json): Path[] {
  if (!pointer.startsWith('/')) return [];
  let value: Json | undefined = document;
  const path = pointer
    .split('/')
    .slice(1)
    .map((token) => {
      const key = token.replaceAll('~1', '/').replaceAll('~0', '~');
      const step = Array.isArray(value) && /^-?\d+$/.test(key) ? fromEitherEnd(Number(key), value) : key;
      value = childAt(value, step);
      return step;
    });
  return [path];
}

export function fromEitherEnd(index: number, list: Json[]): number {
  return index < 0 ? list.length + index : index;
}

/**
 * A copy without what is selected. A map or list on the way to a selected path of either side goes too if it is left
 * empty: otherwise `annotations: {}` here would differ from no annotations there.
 */
export function without(value: Json | undefined, own?: Selection, other?: Selection): Json | undefined {
  if (own?.end) return undefined;
  if (!own && !other) return value;
  const rest = (child: Json | undefined, step: Step): Json | undefined =>
    without(child, own?.children.get(step), other?.children.get(step));
  if (Array.isArray(value)) {
    const items = value.flatMap((item, index) =>
      own?.children.get(index)?.end ? [] : [rest(item, index) ?? emptyLike(item)],
    );
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(value)) return value;
  const entries = Object.entries(value)
    .map(([key, child]) => [key, rest(child, key)] as const)
    .filter(([, child]) => child !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function emptyLike(item: Json): Json {
  if (Array.isArray(item)) return [];
  return isObject(item) ? {} : item;
}
