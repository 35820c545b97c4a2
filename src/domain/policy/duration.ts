const UNIT_MS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
/** Go counts nanoseconds in an int64. */
const MAX_MS = 9_223_372_036_854;

/** Whole milliseconds from Go's syntax (`1h30m`, `1.5s`) or a bare number of seconds. Null if malformed or negative. */
export function parseDuration(duration: string | number): number | null {
  const text = String(duration).replace(/^\+/, '');
  const withUnit = /^\d+$/.test(text) ? `${text}s` : text;
  const terms = [...withUnit.matchAll(TERM)];
  if (terms.length === 0 || terms.map(([term]) => term).join('') !== withUnit) return null;
  const ms = terms.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  return ms <= MAX_MS ? Math.round(ms) : null;
}
