import semver, { type SemVer } from 'semver';

const VERSION = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?([-+].+)?$/;
const LONGEST_CONSTRAINT = 512;

/** Reads versions as Helm and Argo CD do, for whom `v1.2` is 1.2.0. */
function parseVersion(text: string): SemVer | null {
  const [, major, minor = 0, patch = 0, rest = ''] = VERSION.exec(text) ?? [];
  return major === undefined ? null : semver.parse(`${+major}.${+minor}.${+patch}${rest}`);
}

/** A version with all three numbers, which names one release. */
export function isExactVersion(text: string): boolean {
  return VERSION.exec(text)?.[3] !== undefined;
}

/** A plain version such as `1.2` is a name, not a constraint. */
export function isConstraint(text: string): boolean {
  return !VERSION.test(text) && parseConstraint(text) !== null;
}

/** The highest of the versions that meet a constraint, as it is written in the list. */
export function highestMatch(versions: Iterable<string>, constraint: string): string | undefined {
  const meets = parseConstraint(constraint);
  let best: { text: string; version: SemVer } | undefined;
  for (const text of versions) {
    const version = parseVersion(text);
    if (version && meets?.(version) && (!best || version.compare(best.version) > 0)) best = { text, version };
  }
  return best?.text;
}

/** The constraints of Go's Masterminds/semver: npm's, with commas, `!=`, and one prerelease letting all others in. */
function parseConstraint(text: string): ((version: SemVer) => boolean) | null {
  if (text.length > LONGEST_CONSTRAINT || text.trim() === '') return null;
  try {
    const alternatives = text.split('||').map((alternative) => {
      const options = { includePrerelease: /[\dxX*]-\w/.test(alternative) };
      const excluded = [...alternative.matchAll(/!=\s*([^\s,]+)/g)].map(([, range = '']) => range);
      const wanted = alternative.replace(/!=\s*[^\s,]+|,/g, ' ');
      const toRange = (range: string): semver.Range => new semver.Range(inNpmSyntax(range), options);
      return { wanted: toRange(wanted), excluded: excluded.map(toRange) };
    });
    return (version) =>
      alternatives.some(({ wanted, excluded }) => wanted.test(version) && !excluded.some((not) => not.test(version)));
  } catch {
    return null;
  }
}

function inNpmSyntax(range: string): string {
  return range
    .replaceAll('=>', '>=')
    .replaceAll('=<', '<=')
    .replace(/(^|[\s<>=~^v])((?:\d+\.)?[\dxX*]+|\d+\.\d+\.[xX*])-0(?![\w.])/g, '$1$2');
}
