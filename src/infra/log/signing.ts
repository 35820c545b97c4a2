import { verify } from 'node:crypto';
import { z } from 'zod';
import { canonicalJson } from '../../lib/json.js';
import { type Keyring, publicKeyId } from '../keys/keyring.js';

export const signedFields = { publicKey: z.string(), signature: z.string() };

export interface Signed {
  publicKey: string;
  signature: string;
}

/** The signature is over the RFC 8785 text of every other member. `kind` keeps one statement from passing for another. */
export function signStatement<Statement extends { kind: string }>(
  statement: Statement,
  keyring: Keyring,
): Statement & Signed {
  const content = { ...statement, publicKey: keyring.publicKey };
  return { ...content, signature: keyring.sign(canonicalJson(content)) };
}

export interface Signer {
  keyId: string;
  /** False when the key came only with the statement, and so could be anybody's. */
  verified: boolean;
}

/** Throws if the text is no public key. */
export function trustedKeyId(publicKey: string | undefined): string | undefined {
  try {
    return publicKey === undefined ? undefined : publicKeyId(publicKey);
  } catch (cause) {
    throw new Error('The public key is not a key in PEM form.', { cause });
  }
}

/** Who signed the statement, or what is wrong with its signature. */
export function checkSignature({ signature, ...content }: Signed, trustedId?: string): Signer | { problem: string } {
  const bytes = Buffer.from(signature, 'base64');
  let keyId: string;
  try {
    keyId = publicKeyId(content.publicKey);
    const isExact = bytes.toString('base64') === signature;
    if (!isExact || !verify(null, Buffer.from(canonicalJson(content)), content.publicKey, bytes)) {
      return { problem: 'does not match its signature' };
    }
  } catch {
    return { problem: 'has no usable public key' };
  }
  if (trustedId !== undefined && keyId !== trustedId) return { problem: `is signed by key ${keyId}, not ${trustedId}` };
  return { keyId, verified: trustedId !== undefined };
}
