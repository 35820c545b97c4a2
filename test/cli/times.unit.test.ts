import { describe, expect, it } from '@jest/globals';
import { readPeriod, readTime } from '../../src/cli/times.js';

const local = (...parts: [number, number, number, number?, number?, number?, number?]) => {
  const [year, month, ...rest] = parts;
  return new Date(year, month - 1, ...rest);
};
// A Wednesday.
const now = local(2026, 2, 11, 15, 30);

describe('times as people type them', () => {
  it.each([
    ['2h', local(2026, 2, 11, 13, 30)],
    ['90m', local(2026, 2, 11, 14, 0)],
    ['1h30m', local(2026, 2, 11, 14, 0)],
    ['7d', local(2026, 2, 4, 15, 30)],
    ['2 hours ago', local(2026, 2, 11, 13, 30)],
    ['now', now],
    ['today', local(2026, 2, 11)],
    ['yesterday', local(2026, 2, 10)],
    ['yesterday 9am', local(2026, 2, 10, 9)],
    ['friday', local(2026, 2, 6)],
    ['16:00', local(2026, 2, 10, 16)],
    ['2026-01-05', local(2026, 1, 5)],
    ['2026/01/05', local(2026, 1, 5)],
    ['2026-01-05 10:20:30', local(2026, 1, 5, 10, 20, 30)],
    ['5 Jan 10:00', local(2026, 1, 5, 10)],
    ['January 5, 2026', local(2026, 1, 5)],
    ['March 3', local(2025, 3, 3)],
    ['25/01/2026', local(2026, 1, 25)],
    ['1/25/2026', local(2026, 1, 25)],
    ['25.01.2026 08:15', local(2026, 1, 25, 8, 15)],
    ['2026-01-05T10:00:00.123Z', new Date('2026-01-05T10:00:00.123Z')],
    ['2026-01-05T10:00:00.123456789Z', new Date('2026-01-05T10:00:00.123Z')],
    ['2026-01-05T10:00:00+05:30', new Date('2026-01-05T04:30:00Z')],
    ['2026-01-05 10:00 UTC', new Date('2026-01-05T10:00:00Z')],
    ['Mon, 05 Jan 2026 10:00:00 GMT', new Date('2026-01-05T10:00:00Z')],
    ['Mon Jan  5 10:00:00 UTC 2026', new Date('2026-01-05T10:00:00Z')],
    ['Mon Jan 5 10:00:00 2026 +0100', new Date('2026-01-05T09:00:00Z')],
    ['2099-01-01', local(2099, 1, 1)],
  ])('reads %s', async (text, expected) => {
    expect(await readTime('--since', text, 'start', now)).toBe(expected.toISOString());
  });

  it.each([
    ['2026-01-05', local(2026, 1, 5, 23, 59, 59, 999)],
    ['January 2026', local(2026, 1, 31, 23, 59, 59, 999)],
    ['2026-01-05 10:00', local(2026, 1, 5, 10)],
  ])('takes %s up to its end where a period ends', async (text, expected) => {
    expect(await readTime('--until', text, 'end', now)).toBe(expected.toISOString());
  });

  it('refuses a date that can be read in two ways, and names both', async () => {
    await expect(readTime('--since', '01/02/2026', 'start', now)).rejects.toThrow(
      '--since: "01/02/2026" is ambiguous: day or month may come first. Write 2026-02-01 or 2026-01-02.',
    );
  });

  it.each([
    '',
    'soon',
    '2026',
    '1/2',
    '13/02/26',
    '2026-02-30',
    '2026-13-01',
    '31/02/2026',
    'tea yesterday',
    '9999999y',
  ])('refuses "%s"', async (text) => {
    await expect(readTime('--since', text, 'start', now)).rejects.toThrow(`--since: "${text}" is`);
  });

  it('refuses a period that ends before it begins', async () => {
    await expect(readPeriod({ since: '1h', until: '2h' })).rejects.toThrow(/is later than --until/);
  });
});
