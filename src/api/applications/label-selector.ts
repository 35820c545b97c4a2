import { invalidInput } from '../http/errors.js';

type Labels = Record<string, string>;

const EXISTENCE = /^(!?) ?([\w./-]+)$/;
const EQUALITY = /^([\w./-]+) ?(==?|!=) ?([\w.-]*)$/;
const MEMBERSHIP = /^([\w./-]+) (in|notin) ?\(([\w., -]*)\)$/;

/** Reads a selector as kubectl takes it, such as `team=shop,tier in (web, db),!legacy`. */
export function labelMatcher(selector: string): (labels: Labels) => boolean {
  const terms = selector.trim() === '' ? [] : selector.split(/,(?![^(]*\))/);
  const requirements = terms.map((term) => requirementOf(term.trim().replace(/\s+/g, ' ')));
  return (labels) => requirements.every((isMet) => isMet(labels));
}

function requirementOf(term: string): (labels: Labels) => boolean {
  const [, not, present] = EXISTENCE.exec(term) ?? [];
  if (present) return (labels) => Object.hasOwn(labels, present) !== (not === '!');
  const [, key, operator, list = ''] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (!key) throw invalidInput([`query.selector: "${term}" is not a requirement on a label`]);
  const values = list.split(',').map((value) => value.trim());
  const isNegated = operator === '!=' || operator === 'notin';
  return (labels) => (Object.hasOwn(labels, key) && values.includes(labels[key] ?? '')) !== isNegated;
}
