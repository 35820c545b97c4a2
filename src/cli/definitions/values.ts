// Parsers for the values of flags. Commander puts the flag and the value in front of their messages.
import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../../domain/policy/duration.js';

type Parser<T> = (text: string) => T;

/** Node's timers fire at once when asked to wait any longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SIZE_UNITS = ['', 'k', 'm', 'g', 't'];

export function refuse(reason: string): never {
  throw new InvalidArgumentError(reason);
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): Parser<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} or more` : `from ${least} to ${most}`;
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most
      ? Number(text)
      : refuse(`It must be a whole number, ${range}.`);
}

export function positiveNumber(text: string): number {
  return /^\d*\.?\d+$/.test(text) && Number(text) > 0 ? Number(text) : refuse('It must be a number above 0.');
}

/** In milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text) ?? refuse('It must be a duration such as 90s, 5m or 1h30m, or a number of seconds.');
  return ms <= LONGEST_TIMER_MS ? ms : refuse('It must be no longer than 596h.');
}

export function positiveDuration(text: string): number {
  return duration(text) || refuse('It must be longer than 0.');
}

/** In milliseconds. No timer waits for it, so it may be long, and a bare number would be too easily taken for days. */
export function age(text: string, otherwise = ''): number {
  const ms = parseDuration(text.replace(/^(\d{1,5})d/, (_, days: string) => `${Number(days) * 24}h`));
  return ms && /[a-z]$/.test(text) ? ms : refuse(`It must be a duration with a unit, such as 30d or 36h${otherwise}.`);
}

/** In milliseconds, or -1 as Kafka has it for `forever`. */
export function retention(text: string): number {
  return text === 'forever' ? -1 : age(text, ', or forever');
}

/** In bytes, from `500M` or `10Gi` as Kubernetes reads them; a final `B` is allowed. */
export function size(text: string): number {
  const [, amount, unit = '', binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(text) ?? [];
  const bytes = Math.round(Number(amount) * (binary ? 1024 : 1000) ** SIZE_UNITS.indexOf(unit.toLowerCase()));
  return bytes > 0 ? bytes : refuse('It must be a size such as 500Mi or 10Gi.');
}

export function matching(pattern: RegExp, what: string): Parser<string> {
  return (text) => (pattern.test(text) ? text : refuse(`"${text}" is not ${what}.`));
}

export const nonEmpty: Parser<string> = (text) => text || refuse('It must not be empty.');

/** In any case of letters. */
export function oneOf<Choice extends string>(choices: readonly Choice[]): Parser<Choice> {
  return (text) =>
    choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) ??
    refuse(`"${text}" is not one of ${choices.join(', ')}.`);
}

/** For a flag that may be given several times. */
export function repeated<T>(item: Parser<T>): (text: string, before: T[] | undefined) => T[] {
  return (text, before = []) => [...before, item(text)];
}

/** For a flag that takes a list with commas, and may be given several times too. */
export function listOf<T>(item: Parser<T>): (text: string, before: T[] | undefined) => T[] {
  return (text, before = []) => {
    const parts = text.split(',').map((part) => part.trim());
    return [...new Set([...before, ...parts.filter(Boolean).map(item)])];
  };
}
