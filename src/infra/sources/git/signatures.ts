import { LRUCache } from 'lru-cache';
import type { Signature, SourceSignatures } from '../../../domain/events/values.js';
import { atMost } from '../../../lib/at-most.js';
import { fingerprint } from '../../../lib/json.js';
import type { Remote } from '../credentials.js';
import { Budget, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import type { Clone, CloneContext } from './clone.js';
import type { Clones } from './clones.js';
import { parseCommit } from './git-objects.js';
import { Gpg, type Verification } from './gpg.js';

export interface SignatureQuery {
  mode: SourceSignatures['mode'];
  publicKeys: string[];
}

type Verify = (object: Signature['object'], id: string) => Promise<Signature>;

const BEGIN = '-----BEGIN PGP SIGNATURE-----';
const SEAL = /^Argocd-gpg-seal:/im;
const WHOLE_HISTORY = 2 ** 31 - 1;
const MOST_FAULTS = 10;
/** A key or a signature may expire meanwhile. */
const REMEMBERED_MS = 600_000;

/** Finds out who has signed a revision. Whether that is good enough is for the project's policy to say. */
export class Signatures {
  private readonly verified = new LRUCache<string, Verification>({
    ...atMost(LIMITS.historyCommits),
    ttl: REMEMBERED_MS,
  });

  constructor(
    private readonly clones: Clones,
    private readonly context: CloneContext,
  ) {}

  /** `tag` is the id of the annotated tag by which the commit was named. In the mode `head` it stands for the commit. */
  async of(remote: Remote, sha: string, tag: string | undefined, query: SignatureQuery): Promise<SourceSignatures> {
    const { mode, publicKeys } = query;
    const gpg = new Gpg(publicKeys, this.context.folder, this.context.signal);
    const keyring = fingerprint(publicKeys);
    const verifyIn =
      (clone: Clone): Verify =>
      async (object, id) => {
        const known = this.verified.get(`${keyring} ${id}`);
        if (known) return { object, id, ...known };
        const { payload, signature } = split(object, await clone.read(id, objectBudget()));
        const found: Verification = signature ? await gpg.verify(payload, signature) : { status: 'Unsigned' };
        this.verified.set(`${keyring} ${id}`, found);
        return { object, id, ...found };
      };
    try {
      const ofTag = tag
        ? await this.clones.withCommit(remote, tag, async (clone, { id }) => {
            if (id !== sha)
              throw new SourceError(`the tag ${tag} does not lead to the commit that ${remote.url} lists`);
            return [await verifyIn(clone)('tag', tag)];
          })
        : [];
      if (tag && mode === 'head') return { mode, signatures: ofTag };
      const ofCommits = await this.clones.withCommit(remote, sha, async (clone) =>
        mode === 'head' ? [await verifyIn(clone)('commit', sha)] : verifyHistory(clone, remote, sha, verifyIn(clone)),
      );
      return { mode, signatures: [...ofTag, ...summarize(ofCommits)] };
    } finally {
      await gpg.close();
    }
  }
}

function objectBudget(): Budget {
  return new Budget(LIMITS.settingsFileBytes, 'a commit or a tag');
}

/** A commit has its signature in a header, and a tag at its end. What is signed is all the rest. */
function split(object: Signature['object'], content: Buffer): { payload: Buffer; signature?: Buffer } {
  const text = content.toString('latin1');
  const bytes = (part: string): Buffer => Buffer.from(part, 'latin1');
  if (object === 'tag') {
    const at = text.lastIndexOf(`\n${BEGIN}`) + 1;
    return at > 0 ? { payload: content.subarray(0, at), signature: content.subarray(at) } : { payload: content };
  }
  const header = /\ngpgsig ([^\n]*(?:\n [^\n]*)*)/.exec(text.split('\n\n', 1)[0] ?? '');
  if (!header?.[1]?.startsWith(BEGIN)) return { payload: content };
  return {
    payload: bytes(text.slice(0, header.index) + text.slice(header.index + header[0].length)),
    signature: bytes(`${header[1].replaceAll('\n ', '\n')}\n`),
  };
}

/** Every commit up to this one, but for those before a seal commit with a good signature. */
async function verifyHistory(clone: Clone, remote: Remote, sha: string, verify: Verify): Promise<Signature[]> {
  const history = await readHistory(clone, remote, sha);
  const sealed = new Set<string>();
  for (const [id, { parents, isSeal }] of history) {
    if (!isSeal || sealed.has(id) || (await verify('commit', id)).status !== 'Good') continue;
    const ancestors = new Set(parents);
    for (const ancestor of ancestors) {
      if (!sealed.has(ancestor)) for (const parent of history.get(ancestor)?.parents ?? []) ancestors.add(parent);
      sealed.add(ancestor);
    }
  }
  const signatures: Signature[] = [];
  for (const id of history.keys()) if (!sealed.has(id)) signatures.push(await verify('commit', id));
  return signatures;
}

/** The parents are read from what is signed, so neither a shallow clone nor a server can hide one. Nearest first. */
async function readHistory(
  clone: Clone,
  remote: Remote,
  sha: string,
): Promise<Map<string, { parents: string[]; isSeal: boolean }>> {
  const history = new Map<string, { parents: string[]; isSeal: boolean }>();
  const ids = new Set([sha]);
  for (const id of ids) {
    if (ids.size > LIMITS.historyCommits)
      throw new SourceError(`${remote.url}: more commits to verify than the limit of ${LIMITS.historyCommits}`);
    let content = await clone.find(id, objectBudget());
    if (!content && (await clone.deepen(remote, sha, WHOLE_HISTORY))) content = await clone.find(id, objectBudget());
    if (!content) throw new SourceError(`${remote.url} does not give out the commit ${id}, which has to be verified`);
    const { parents, message } = parseCommit(split('commit', content).payload);
    history.set(id, { parents, isSeal: SEAL.test(message) });
    for (const parent of parents) ids.add(parent);
  }
  return history;
}

/** The first commit for each key and status. Faults are cut short, since anyone can make up keys. */
function summarize(signatures: Signature[]): Signature[] {
  const firsts = new Map<string, Signature>();
  for (const signature of signatures) {
    const kind = `${signature.status} ${signature.key}`;
    if (!firsts.has(kind)) firsts.set(kind, signature);
  }
  const all = [...firsts.values()];
  const isGood = ({ status }: Signature): boolean => status === 'Good';
  return [...all.filter((one) => !isGood(one)).slice(0, MOST_FAULTS), ...all.filter(isGood)];
}
