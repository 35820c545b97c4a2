import { listSome } from '../../lib/text.js';
import type { Signature, SourceSignatures } from '../events/values.js';
import { normalizeRepositoryUrl, withoutCredentials } from '../repository-url.js';
import type { Source } from '../spec/source.js';
import { matchesGlob } from './glob.js';
import type { ProjectSpec } from './project-spec.js';

export const GPG_KEYS_CONFIG_MAP = 'argocd-gpg-keys-cm';

export interface SignaturePolicy {
  /** Globs. One that begins with `!` excludes. */
  repos: string[];
  mode: 'none' | 'head' | 'strict';
  /** Key IDs or fingerprints, in capitals. */
  keys: string[];
}

/** What a project asks of the signatures of its Git sources. */
export interface SignatureRules {
  policies: SignaturePolicy[];
  /** Armored. As part of the project they are on record, and a change to them has every revision verified again. */
  publicKeys: string[];
}

const PUBLIC_KEY = /-----BEGIN PGP PUBLIC KEY BLOCK-----(?:(?!-----)[^])*-----END PGP PUBLIC KEY BLOCK-----/g;

const FAULTS: Record<Exclude<Signature['status'], 'Good'>, string> = {
  Unsigned: 'has no OpenPGP signature',
  Bad: 'has a bad signature',
  Expired: 'has a signature that has expired',
  KeyExpired: 'is signed with a key that has expired',
  KeyRevoked: 'is signed with a key that was revoked',
  KeyMissing: `is signed with a key that is not in ${GPG_KEYS_CONFIG_MAP}`,
};

/** Nothing else of the text is taken, as it might be a private key. */
export function publicKeysIn(text: string): string[] {
  return text.match(PUBLIC_KEY) ?? [];
}

/** As in Argo CD, `signatureKeys` stand for one policy for every repository, unless there are policies. */
export function signatureRulesOf(
  { signatureKeys = [], sourceIntegrity }: Pick<ProjectSpec, 'signatureKeys' | 'sourceIntegrity'>,
  gpgKeys: Record<string, string>,
): SignatureRules | undefined {
  const policies = (sourceIntegrity?.git?.policies ?? []).map(({ repos, gpg }) => ({
    repos: repos.map(({ url }) => withoutCredentials(url)),
    mode: gpg.mode,
    keys: gpg.keys.map((key) => key.toUpperCase()),
  }));
  if (policies.length === 0 && signatureKeys.length > 0)
    policies.push({ repos: ['*'], mode: 'head', keys: signatureKeys.map(({ keyID }) => keyID.toUpperCase()) });
  return policies.length > 0
    ? { policies, publicKeys: Object.values(gpgKeys).flatMap(publicKeysIn).sort() }
    : undefined;
}

function isPackage({ repoURL, chart }: Source): boolean {
  return Boolean(chart) || /^\s*oci:\/\//i.test(repoURL);
}

/** More than one is a fault. */
function policiesFor(rules: SignatureRules | undefined, { repoURL }: Source): SignaturePolicy[] {
  if (!rules) return [];
  const matching = (spell: (url: string) => string): SignaturePolicy[] =>
    rules.policies.filter(({ repos }) => {
      const hits = repos.filter((glob) => matchesGlob(spell(glob.replace(/^!/, '')), spell(repoURL)));
      return hits.length > 0 && !hits.some((glob) => glob.startsWith('!'));
    });
  const asWritten = matching(withoutCredentials);
  if (asWritten.length > 1) return asWritten;
  // Leaving out `.git`, or changing a letter's case, must get a repository neither past its policy nor under a laxer one.
  return [...new Set([...asWritten, ...matching(normalizeRepositoryUrl)])].filter(({ mode }) => mode !== 'none');
}

/** Which of a source's signatures have to be looked at. Null if none. */
export function modeFor(rules: SignatureRules | undefined, source: Source): SourceSignatures['mode'] | null {
  const [policy, another] = isPackage(source) ? [] : policiesFor(rules, source);
  return policy && !another && policy.mode !== 'none' ? policy.mode : null;
}

export type SignatureVerdict = { signedBy: string[] } | { refusal: string };

/**
 * Judges what was found for each source. `signedBy` is empty where no signature is asked for. Charts and OCI artifacts
 * have none, but a source that is called one excuses neither given manifests nor an earlier render of a commit.
 */
export function signatureVerdict(
  rules: SignatureRules | undefined,
  sources: Source[],
  found: (SourceSignatures | null)[] = [],
  areGiven = false,
): SignatureVerdict {
  const problems: string[] = [];
  const signedBy = new Set<string>();
  for (const [index, source] of sources.entries()) {
    const policies = isPackage(source) && !areGiven && !found[index] ? [] : policiesFor(rules, source);
    const { mode, signatures = [] } = found[index] ?? {};
    const [policy] = policies;
    const note = (problem: string): unknown => problems.push(`${withoutCredentials(source.repoURL)}: ${problem}`);
    if (policies.length > 1) note(`${policies.length} policies of sourceIntegrity match it, and only one may`);
    else if (!policy || policy.mode === 'none') continue;
    else if (mode !== policy.mode || signatures.length === 0) note('the manifests are not from a verified revision');
    else {
      for (const signature of signatures) {
        const fault = faultOf(signature, policy);
        if (fault) note(`${signature.object} ${signature.id} ${fault}${signature.key ? ` (${signature.key})` : ''}`);
        else if (signature.key) signedBy.add(signature.key);
      }
    }
  }
  return problems.length > 0
    ? { refusal: `Signature verification failed: ${listSome(problems)}` }
    : { signedBy: [...signedBy].sort() };
}

function faultOf({ status, key, primaryKey }: Signature, { keys }: SignaturePolicy): string | null {
  if (status !== 'Good') return FAULTS[status];
  // A key's ID is the end of its fingerprint.
  const isAllowed = keys.some((allowed) => [key, primaryKey].some((fingerprint) => fingerprint?.endsWith(allowed)));
  return isAllowed ? null : 'is signed with a key that the project does not allow';
}
