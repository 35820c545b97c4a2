import { verify } from 'node:crypto';
import { z } from 'zod';
import { HandOver } from '../../domain/events/keys.js';
import { canonicalJson } from '../../lib/json.js';
import { type Keyring, publicKeyId, type SigningKey } from '../keys/keyring.js';
import { parseAs } from './envelope-schema.js';

const HAND_OVER_LABEL = 'SYNCLOG HAND-OVER';
const HAND_OVER_BLOCK = new RegExp(`-----BEGIN ${HAND_OVER_LABEL}-----([^-]*)`, 'g');

export const signedFields = { publicKey: z.string(), signature: z.string() };

export interface Signed {
  publicKey: string;
  signature: string;
}

/** The signature is over the RFC 8785 text of every other member. `kind` keeps one statement from passing for another. */
export function signStatement<Statement extends { kind: string }>(
  statement: Statement,
  key: SigningKey,
): Statement & Signed {
  const content = { ...statement, publicKey: key.publicKey };
  return { ...content, signature: key.sign(canonicalJson(content)) };
}

/** For a statement to carry. Until the first rotation it adds nothing, so that an earlier synclog can read the statement. */
export function handOversOf({ handOvers }: SigningKey): { handOvers?: HandOver[] } {
  return handOvers.length > 0 ? { handOvers } : {};
}

export interface Signer {
  keyId: string;
  /** False when the key came only with the statement, and so could be anybody's. */
  verified: boolean;
}

/** A key that is trusted, and the hand-overs that are known to lead to it or from it. */
export interface Trust {
  keyId?: string;
  handOvers: HandOver[];
}

export function trustOf({ ids, handOvers }: Keyring): Trust {
  return { keyId: ids.signing, handOvers };
}

/** The key, and after it the hand-overs with which it vouches for earlier keys. Other readers of PEM pass over those. */
export function publicKeyFile({ publicKey, handOvers = [] }: { publicKey: string; handOvers?: HandOver[] }): string {
  const blocks = handOvers.map((handOver) => {
    const lines = Buffer.from(canonicalJson(handOver))
      .toString('base64')
      .replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN ${HAND_OVER_LABEL}-----\n${lines}-----END ${HAND_OVER_LABEL}-----\n`;
  });
  return [publicKey, ...blocks].join('');
}

/** Takes the text of `publicKeyFile`, and throws if it is no public key. */
export function trustIn(file: string | undefined): Trust {
  if (file === undefined) return { handOvers: [] };
  const handOvers = Array.from(file.matchAll(HAND_OVER_BLOCK), ([, block = '']) => {
    const handOver = parseAs(HandOver, Buffer.from(block, 'base64').toString());
    if (!handOver || !isGenuine(handOver)) throw new Error('The public key comes with a hand-over that is damaged.');
    return handOver;
  });
  try {
    return { keyId: publicKeyId(file), handOvers };
  } catch (cause) {
    throw new Error('The public key is not a key in PEM form.', { cause });
  }
}

export function withHandOvers(trust: Trust, handOvers: HandOver[] = []): Trust {
  return { ...trust, handOvers: [...trust.handOvers, ...handOvers] };
}

type Statement = Signed & { log?: string; position?: number; handOvers?: HandOver[] };

/** Who signed the statement, or what is wrong with its signature. One that names no log is taken to be of `log`. */
export function checkSignature(
  { signature, ...content }: Statement,
  trust: Trust = { handOvers: [] },
  log = content.log,
): Signer | { problem: string } {
  let keyId: string;
  try {
    keyId = publicKeyId(content.publicKey);
    if (!isSignedBy(content.publicKey, content, signature)) return { problem: 'does not match its signature' };
  } catch {
    return { problem: 'has no usable public key' };
  }
  const { handOvers } = withHandOvers(trust, content.handOvers);
  if (!handOvers.every(isGenuine)) return { problem: 'has a hand-over that does not match its signatures' };
  const links = handOvers.filter((handOver) => handOver.log === log).map(linkOf);

  const trustedId = trust.keyId ?? keyId;
  // A retired key may have leaked, and its holder can hand it over once more.
  const fork = links.find(({ from, to }) => links.some((other) => other.from === from && other.to !== to));
  if (fork) return { problem: `rests on key ${fork.from}, which was handed over to two different keys` };
  const successors = linksFrom(keyId, links);
  const leadsTo = (chain: Link[], id: string): boolean => chain.some(({ to }) => to === id);
  if (keyId !== trustedId && !leadsTo(successors, trustedId) && !leadsTo(linksFrom(trustedId, links), keyId))
    return { problem: `is signed by key ${keyId}, not ${trustedId}` };
  // Every later hand-over counts, or a leaked key could name a predecessor of its own making, with no limit.
  const retiredAt = Math.min(...successors.map(({ position }) => position));
  if ((content.position ?? 0) >= retiredAt)
    return { problem: `is signed by key ${keyId}, which was retired at position ${retiredAt}` };
  return { keyId, verified: trust.keyId !== undefined };
}

interface Link {
  from: string;
  to: string;
  position: number;
}

/** Null where a signature is bad. A bundle has thousands of statements under the same few hand-overs. */
const checkedLinks = new WeakMap<HandOver, Link | null>();

function isGenuine(handOver: HandOver): boolean {
  if (!checkedLinks.has(handOver)) checkedLinks.set(handOver, checkHandOver(handOver));
  return checkedLinks.get(handOver) !== null;
}

function linkOf(genuine: HandOver): Link {
  return checkedLinks.get(genuine) as Link;
}

function checkHandOver({ signature, previousSignature, ...content }: HandOver): Link | null {
  const { previousKey, publicKey, position } = content;
  try {
    const isByBoth = isSignedBy(previousKey, content, previousSignature) && isSignedBy(publicKey, content, signature);
    return isByBoth ? { from: publicKeyId(previousKey), to: publicKeyId(publicKey), position } : null;
  } catch {
    return null;
  }
}

/** The hand-overs of a key, and those of its successors. */
function linksFrom(keyId: string, links: Link[]): Link[] {
  const reached = new Set([keyId]);
  for (const id of reached) for (const { from, to } of links) if (from === id) reached.add(to);
  return links.filter(({ from }) => reached.has(from));
}

function isSignedBy(publicKey: string, content: object, signature: string): boolean {
  const bytes = Buffer.from(signature, 'base64');
  return bytes.toString('base64') === signature && verify(null, Buffer.from(canonicalJson(content)), publicKey, bytes);
}
