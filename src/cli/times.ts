import type { ParsedComponents } from 'chrono-node';
import parseDuration from 'parse-duration';

const AGO =
  /^-?(?:\d+(?:\.\d+)?\s*(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|mo|months?|y|years?)\s*)+$/;
const NUMERIC_DATE = /(?<![\d:./-])(\d{1,2})([./-])(\d{1,2})(?:\2(\d{1,4}))?(?![\d:])/;
const EXAMPLES = 'such as 2h, 7d, yesterday, 2026-01-05, "5 Jan 10:00" or 2026-01-05T10:00:00Z';

/** Which end of a day is meant when no time of day is given. */
export type Edge = 'start' | 'end';

/** An ISO time from what a person typed. Without a zone it is local time, and without a year it is in the past. */
export async function readTime(flag: string, typed: string, edge: Edge, now = new Date()): Promise<string> {
  const refusal = (reason: string): Error => new Error(`${flag}: "${typed}" ${reason}.`);
  const text = typed.trim();
  const date = AGO.test(text)
    ? new Date(now.getTime() - Math.abs(parseDuration(text) ?? NaN))
    : await readDate(withIsoDate(inPlainForm(text), refusal), edge, now);
  const year = date?.getUTCFullYear() ?? NaN;
  if (!date || !(year >= 1 && year <= 9999)) throw refusal(`is not a time. Give one ${EXAMPLES}`);
  return date.toISOString();
}

export async function readPeriod(flags: {
  since?: string;
  until?: string;
}): Promise<{ since?: string; until?: string }> {
  const since = flags.since === undefined ? undefined : await readTime('--since', flags.since, 'start');
  const until = flags.until === undefined ? undefined : await readTime('--until', flags.until, 'end');
  if (since && until && since > until) throw new Error(`--since (${since}) is later than --until (${until}).`);
  return { since, until };
}

/** What Go and `git log` print, in forms that the parser knows. */
function inPlainForm(text: string): string {
  return text
    .replace(/(:\d\d\.\d{3})\d+/, '$1')
    .replace(/^\w{3} (\w{3}) +(\d+) ([\d:]{8}) (\d{4}) ([+-]\d{4})$/, '$2 $1 $4 $3 $5');
}

/** A date of numbers that does not begin with its year is taken only if it can be read in just one way. */
function withIsoDate(text: string, refusal: (reason: string) => Error): string {
  const match = NUMERIC_DATE.exec(text);
  if (!match) return text;
  const [whole, first = '', , second = '', year] = match;
  if (year?.length !== 4) throw refusal('is ambiguous without a year of four digits. Write it as YYYY-MM-DD');
  const iso = (month: string, day: string): string => `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  if (Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second)) {
    throw refusal(`is ambiguous: day or month may come first. Write ${iso(second, first)} or ${iso(first, second)}`);
  }
  return text.replace(whole, Number(first) > 12 ? iso(second, first) : iso(first, second));
}

async function readDate(text: string, edge: Edge, now: Date): Promise<Date | undefined> {
  // The parser would swap a thirteenth month with the day.
  if (Number(/\d{4}[./-](\d\d)[./-]/.exec(text)?.[1]) > 12) return undefined;
  const { parse } = await import('chrono-node/en');
  const [result] = parse(text, now);
  // The parser picks a date out of any sentence, and would drop the words that it does not know.
  if (!result || result.text !== text || result.end) return undefined;
  const { start } = result;
  const date = start.date();
  const isWholeDay =
    !start.isCertain('hour') && !/\b(noon|midnight|morning|afternoon|evening|night|tonight)\b/i.test(text);
  if (isWholeDay) date.setHours(0, 0, 0, 0);
  if (date > now) moveToPast(date, start);
  if (isWholeDay && edge === 'end') {
    const isWholeMonth = start.isCertain('month') && !start.isCertain('day');
    if (isWholeMonth && !/\b(last|this|past)\b/i.test(text)) date.setMonth(date.getMonth() + 1, 0);
    date.setHours(23, 59, 59, 999);
  }
  return date;
}

function moveToPast(date: Date, given: ParsedComponents): void {
  if (given.isCertain('year')) return;
  if (given.isCertain('month')) date.setFullYear(date.getFullYear() - 1);
  else date.setDate(date.getDate() - (given.isCertain('weekday') ? 7 : 1));
}
