import { LIMITS } from './limits.js';
import { SourceError } from './source-error.js';

interface Slip {
  /** A match that begins with a quote is passed over. */
  pattern: RegExp;
  replacement: string;
  cause: string;
}

/** What editors and web pages put into a file, and a parser blames on something else. */
const SLIPS: Slip[] = [
  {
    pattern: /[\u00a0\u2000-\u200a\u202f\u3000]/g,
    replacement: ' ',
    cause: 'a no-break space, or another that only looks like a space, stands where a plain one is needed',
  },
  {
    pattern: /[\u200b\u2060\ufeff]/g,
    replacement: '',
    cause: 'an invisible character, such as a zero-width space or a byte order mark, is in the way',
  },
  {
    pattern: /"(?:[^"\\\n]|\\.)*"|(?<=^|[ \t,{[])(?:\/\/.*|\/\*[^]{0,4000}?\*\/)/gm,
    replacement: '',
    cause: 'a comment with // or /* */, which neither JSON nor YAML allows',
  },
];

/** Reads a text. If that fails, and would not without one kind of slip, the error names that slip and its line. */
export function namingCause<T>(text: string, fileName: string, read: (text: string) => T): T {
  try {
    return read(text);
  } catch (error) {
    // Finding the slip takes several more readings.
    if (!(error instanceof SourceError) || text.length > LIMITS.inlineParseBytes) throw error;
    const fails = (candidate: string): boolean => {
      try {
        read(candidate);
        return false;
      } catch {
        return true;
      }
    };
    for (const slip of SLIPS) {
      const at = lastCulprit(text, slip, fails);
      if (at !== undefined) throw new SourceError(`${fileName}:${text.slice(0, at).split('\n').length}: ${slip.cause}`);
    }
    throw error;
  }
}

/** The same character may be harmless elsewhere, as in a quoted text. Bisecting finds one that has to go. */
function lastCulprit(
  text: string,
  { pattern, replacement }: Slip,
  fails: (text: string) => boolean,
): number | undefined {
  const places = [...text.matchAll(pattern)].map(({ index }) => index).filter((at) => text[at] !== '"');
  const mendedUpTo = (end: number): string =>
    text.replace(pattern, (match, at: number) => (at <= (places[end] ?? 0) && text[at] !== '"' ? replacement : match));
  let [low, high] = [0, places.length - 1];
  if (high < 0 || fails(mendedUpTo(high))) return undefined;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (fails(mendedUpTo(middle))) low = middle + 1;
    else high = middle;
  }
  return places[low];
}
