// Go's time.Time and time.Duration, as templates and expressions use them. A plain Date is a time in UTC.

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const LAYOUT_ELEMENT =
  /January|Jan|Monday|Mon|MST|_?2006|002|0[1-6]|15|_2|[1-5]|PM|pm|[-Z]07(?::?00)?|[.,](?:0+|9+)(?!\d)/g;

export const LAYOUTS = {
  Layout: "01/02 03:04:05PM '06 -0700",
  ANSIC: 'Mon Jan _2 15:04:05 2006',
  UnixDate: 'Mon Jan _2 15:04:05 MST 2006',
  RubyDate: 'Mon Jan 02 15:04:05 -0700 2006',
  RFC822: '02 Jan 06 15:04 MST',
  RFC822Z: '02 Jan 06 15:04 -0700',
  RFC850: 'Monday, 02-Jan-06 15:04:05 MST',
  RFC1123: 'Mon, 02 Jan 2006 15:04:05 MST',
  RFC1123Z: 'Mon, 02 Jan 2006 15:04:05 -0700',
  RFC3339: '2006-01-02T15:04:05Z07:00',
  RFC3339Nano: '2006-01-02T15:04:05.999999999Z07:00',
  Kitchen: '3:04PM',
  Stamp: 'Jan _2 15:04:05',
  StampMilli: 'Jan _2 15:04:05.000',
  StampMicro: 'Jan _2 15:04:05.000000',
  StampNano: 'Jan _2 15:04:05.000000000',
} as const;

export const NANOSECONDS = {
  Nanosecond: 1,
  Microsecond: 1e3,
  Millisecond: 1e6,
  Second: 1e9,
  Minute: 6e10,
  Hour: 36e11,
};
const UNITS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 36e11 };

/** Its capitalised members are Go's methods. They are own properties, since interpreters never follow a prototype. */
export class Duration {
  constructor(readonly nanoseconds: number) {}

  static parse(text: string): Duration {
    const [, sign, body = ''] = /^([-+]?)(.*)$/s.exec(text) ?? [];
    const terms = [...body.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy)];
    const isWhole = body === '0' || (body !== '' && terms.map(([term]) => term).join('') === body);
    if (!isWhole) throw new Error(`invalid duration "${text}"`);
    const total = terms.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
    return new Duration(Math.round(sign === '-' ? -total : total));
  }

  readonly Hours = (): number => this.nanoseconds / NANOSECONDS.Hour;
  readonly Minutes = (): number => this.nanoseconds / NANOSECONDS.Minute;
  readonly Seconds = (): number => this.nanoseconds / NANOSECONDS.Second;
  readonly Milliseconds = (): number => Math.trunc(this.nanoseconds / NANOSECONDS.Millisecond);
  readonly Nanoseconds = (): number => this.nanoseconds;
  readonly Abs = (): Duration => new Duration(Math.abs(this.nanoseconds));
  readonly Round = (unit: unknown): Duration => new Duration(toMultiple(this.nanoseconds, unit, Math.round));
  readonly Truncate = (unit: unknown): Duration => new Duration(toMultiple(this.nanoseconds, unit, Math.trunc));
  readonly String = (): string => this.toString();

  toString(): string {
    const size = Math.abs(this.nanoseconds);
    const sign = this.nanoseconds < 0 ? '-' : '';
    if (size === 0) return '0s';
    if (size < 1e3) return `${sign}${size}ns`;
    if (size < 1e9) return size < 1e6 ? `${sign}${size / 1e3}µs` : `${sign}${size / 1e6}ms`;
    const hours = size >= NANOSECONDS.Hour ? `${Math.floor(size / NANOSECONDS.Hour)}h` : '';
    const minutes = size >= NANOSECONDS.Minute ? `${Math.floor(size / NANOSECONDS.Minute) % 60}m` : '';
    return `${sign}${hours}${minutes}${(size % NANOSECONDS.Minute) / 1e9}s`;
  }

  toJSON(): number {
    return this.nanoseconds;
  }
}

function nanosecondsOf(duration: unknown): number {
  if (duration instanceof Duration) return duration.nanoseconds;
  if (typeof duration === 'number' || typeof duration === 'bigint') return Number(duration);
  throw new Error('expected a duration');
}

function toMultiple(nanoseconds: number, unit: unknown, round: (value: number) => number): number {
  const step = nanosecondsOf(unit);
  return step > 0 ? round(nanoseconds / step) * step : nanoseconds;
}

class ZonedDate extends Date {
  constructor(
    milliseconds: number,
    readonly zone: string,
  ) {
    super(milliseconds);
  }
}

/** The same instant, shown in `UTC`, `Local` or a zone of the IANA database. */
export function inZone(date: Date, zone: string): Date {
  const timeZone = zone === 'Local' ? undefined : zone || 'UTC';
  return new ZonedDate(date.getTime(), new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone);
}

function zoneOf(date: Date): { name: string; offsetMinutes: number } {
  if (!(date instanceof ZonedDate) || date.zone === 'UTC') return { name: 'UTC', offsetMinutes: 0 };
  const named = (timeZoneName: 'short' | 'longOffset'): string =>
    new Intl.DateTimeFormat('en-US', { timeZone: date.zone, timeZoneName }).formatToParts(date).at(-1)?.value ?? '';
  const [, sign = '+', hours = '0', minutes = '0'] = /([-+])(\d\d):(\d\d)/.exec(named('longOffset')) ?? [];
  return { name: named('short'), offsetMinutes: Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) };
}

/** A Date whose UTC fields are what a clock in the zone shows. */
function wallClock(date: Date): Date {
  return new Date(date.getTime() + zoneOf(date).offsetMinutes * 60_000);
}

const padded = (value: number, width = 2, filler = '0'): string => String(value).padStart(width, filler);

function dayOfYear(wall: Date): number {
  return Math.floor((wall.getTime() - Date.UTC(wall.getUTCFullYear(), 0, 0)) / 86_400_000);
}

/** Writes a time as Go does, by a layout that shows how Mon Jan 2 15:04:05 MST 2006 would look. */
export function formatTime(date: Date, layout = '2006-01-02 15:04:05.999999999 -0700 MST'): string {
  const { name, offsetMinutes } = zoneOf(date);
  const wall = wallClock(date);
  const [year, month, day, hour] = [wall.getUTCFullYear(), wall.getUTCMonth(), wall.getUTCDate(), wall.getUTCHours()];
  const [monthName = '', weekday = ''] = [MONTHS[month], WEEKDAYS[wall.getUTCDay()]];
  const numbers = [year % 100, month + 1, day, hour % 12 || 12, wall.getUTCMinutes(), wall.getUTCSeconds()];
  const words: Record<string, string> = {
    January: monthName,
    Jan: monthName.slice(0, 3),
    Monday: weekday,
    Mon: weekday.slice(0, 3),
    MST: name,
    2006: padded(year, 4),
    _2006: `_${padded(year, 4)}`,
    '002': padded(dayOfYear(wall), 3),
    15: padded(hour),
    _2: padded(day, 2, ' '),
    PM: hour < 12 ? 'AM' : 'PM',
    pm: hour < 12 ? 'am' : 'pm',
  };
  return layout.replace(LAYOUT_ELEMENT, (element) => {
    if (/^[-Z]/.test(element)) return formatOffset(offsetMinutes, element);
    if (/^[.,]/.test(element)) return formatFraction(wall.getUTCMilliseconds(), element);
    return words[element] ?? padded(numbers[Number(element) % 6] ?? 0, element.length);
  });
}

function formatOffset(minutes: number, element: string): string {
  if (minutes === 0 && element.startsWith('Z')) return 'Z';
  const size = Math.abs(minutes);
  const rest = element.slice(3).replace('00', padded(size % 60));
  return `${minutes < 0 ? '-' : '+'}${padded(Math.floor(size / 60))}${rest}`;
}

function formatFraction(milliseconds: number, element: string): string {
  const fraction = (element.charAt(0) + padded(milliseconds, 3).padEnd(9, '0')).slice(0, element.length);
  return element.endsWith('9') ? fraction.replace(/[.,]?0*$/, '') : fraction;
}

export function parseRfc3339(text: unknown): Date {
  const isValid = typeof text === 'string' && /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/.test(text);
  if (!isValid || Number.isNaN(Date.parse(text))) throw new Error(`cannot parse "${String(text)}" as an RFC 3339 time`);
  return new Date(text);
}

function instantOf(time: unknown): number {
  if (time instanceof Date) return time.getTime();
  throw new Error('expected a time');
}

function movedTo(date: Date, milliseconds: number): Date {
  return date instanceof ZonedDate ? new ZonedDate(milliseconds, date.zone) : new Date(milliseconds);
}

export function addDuration(date: Date, duration: unknown): Date {
  return movedTo(date, date.getTime() + nanosecondsOf(duration) / 1e6);
}

const TIME_METHODS: Record<string, (date: Date, ...args: unknown[]) => unknown> = {
  Add: addDuration,
  Sub: (date, other) => new Duration((date.getTime() - instantOf(other)) * 1e6),
  After: (date, other) => date.getTime() > instantOf(other),
  Before: (date, other) => date.getTime() < instantOf(other),
  Equal: (date, other) => date.getTime() === instantOf(other),
  Truncate: (date, unit) => movedTo(date, toMultiple(date.getTime(), nanosecondsOf(unit) / 1e6, Math.floor)),
  Round: (date, unit) => movedTo(date, toMultiple(date.getTime(), nanosecondsOf(unit) / 1e6, Math.round)),
  IsZero: (date) => date.getTime() === Date.parse('0001-01-01T00:00:00Z'),
  Format: (date, layout) => formatTime(date, String(layout)),
  String: (date) => formatTime(date),
  UTC: (date) => new Date(date.getTime()),
  Local: (date) => inZone(date, 'Local'),
  In: (date, zone) => inZone(date, String(zone)),
  Unix: (date) => Math.floor(date.getTime() / 1000),
  UnixMilli: (date) => date.getTime(),
  UnixNano: (date) => BigInt(date.getTime()) * 1_000_000n,
  Year: (date) => wallClock(date).getUTCFullYear(),
  Month: (date) => named(wallClock(date).getUTCMonth() + 1, formatTime(date, 'January')),
  Day: (date) => wallClock(date).getUTCDate(),
  YearDay: (date) => dayOfYear(wallClock(date)),
  Weekday: (date) => named(wallClock(date).getUTCDay(), formatTime(date, 'Monday')),
  Hour: (date) => wallClock(date).getUTCHours(),
  Minute: (date) => wallClock(date).getUTCMinutes(),
  Second: (date) => wallClock(date).getUTCSeconds(),
};

/** A month or a weekday: a number that prints as its name. */
export class NamedNumber {
  constructor(
    readonly value: number,
    readonly String: () => string,
  ) {}

  toString(): string {
    return this.String();
  }
}

const named = (value: number, name: string): NamedNumber => new NamedNumber(value, () => name);

/** One of the methods of Go's time.Time, bound to this time. */
export function timeMethod(date: Date, name: string): ((...args: unknown[]) => unknown) | undefined {
  const method = Object.hasOwn(TIME_METHODS, name) ? TIME_METHODS[name] : undefined;
  return method && ((...args) => method(date, ...args));
}
