// Times are ISO 8601 texts in UTC with milliseconds, as in events, so they compare as texts.

export function later(time: string, milliseconds: number): string {
  return new Date(Date.parse(time) + milliseconds).toISOString();
}

export function earliest(...times: (string | null | undefined)[]): string | null {
  return times.filter((time) => typeof time === 'string').sort()[0] ?? null;
}

/** Whether an ISO time is of the years 1 to 9999, which sort as text, and which PostgreSQL takes. */
export function isStorableTime(iso: string): boolean {
  return /^(?!0000)\d{4}-/.test(iso);
}
