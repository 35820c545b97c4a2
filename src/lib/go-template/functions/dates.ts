import { fixed, type Functions } from '../signature.js';
import { TemplateError, typeOf, type Value } from '../values.js';

const LAYOUT = /January|Jan|Monday|Mon|MST|2006|Z07:00|Z0700|-07:00|-0700|\.000|_2|0[1-6]|15|[1-5]|PM|pm/g;

/** Go writes a layout as the time Mon Jan 2 15:04:05 2006. Every time is shown in UTC. */
function formatDate(layout: string, when: Value): string {
  const date = when instanceof Date ? when : typeof when === 'bigint' ? new Date(Number(when) * 1000) : new Date();
  const [year = '', month = '', day = '', hour = '', minute = '', second = '', ms = ''] = date
    .toISOString()
    .split(/\D/);
  const name = (part: Intl.DateTimeFormatOptions): string => date.toLocaleString('en-US', { timeZone: 'UTC', ...part });
  const hour12 = String(Number(hour) % 12 || 12);
  const half = Number(hour) < 12 ? 'AM' : 'PM';
  const parts: Record<string, () => string | number> = {
    January: () => name({ month: 'long' }),
    Jan: () => name({ month: 'short' }),
    Monday: () => name({ weekday: 'long' }),
    Mon: () => name({ weekday: 'short' }),
    _2: () => day.replace(/^0/, ' '),
  };
  const fixedParts: Record<string, string | number> = {
    ...{
      MST: 'UTC',
      'Z07:00': 'Z',
      Z0700: 'Z',
      '-07:00': '+00:00',
      '-0700': '+0000',
      PM: half,
      pm: half.toLowerCase(),
    },
    ...{
      2006: year,
      '06': year.slice(2),
      '01': month,
      '02': day,
      15: hour,
      '03': hour12.padStart(2, '0'),
      '04': minute,
      '05': second,
    },
    ...{ 1: Number(month), 2: Number(day), 3: hour12, 4: Number(minute), 5: Number(second), '.000': `.${ms}` },
  };
  return layout.replace(LAYOUT, (token) => String(parts[token]?.() ?? fixedParts[token]));
}

export const dates: Functions = {
  now: fixed([], () => new Date()),
  date: fixed(['string', 'any'], formatDate),
  htmlDate: fixed(['any'], (when) => formatDate('2006-01-02', when)),
  unixEpoch: fixed(['any'], (when) => {
    if (!(when instanceof Date))
      throw new TemplateError(`wrong type for value; expected time.Time; got ${typeOf(when)}`);
    return String(Math.floor(when.getTime() / 1000));
  }),
};
