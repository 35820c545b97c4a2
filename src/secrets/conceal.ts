import { ANNOTATIONS } from '../domain/annotations.js';
import { canonicalJson, isObject, type Json, type JsonObject } from '../domain/json.js';
import { withoutCredentials } from '../domain/repository-url.js';
import type { KubeObject } from '../domain/resource.js';
import { readManifests } from '../sources/manifest-reader.js';
import type { Keyring } from './keyring.js';

type Digester = Pick<Keyring, 'digest'>;

/** Anything else in a Secret is taken for a value, a misspelt `stringData` included. */
const PLAIN_SECRET_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'type', 'immutable']);

export function maskOf(value: Json | undefined, keys: Digester): string {
  return `hmac:${keys.digest(canonicalJson(value)).slice(0, 32)}`;
}

function mapValues(object: JsonObject, change: (value: Json | undefined, key: string) => Json | undefined): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/**
 * A copy fit for the record: every value of a Secret is a keyed digest, and no URL has credentials. Secrets are found
 * at any depth, since one object may embed another, and so are manifests inside an Application's `operation`.
 */
export function conceal<T extends Json>(value: T, keys: Digester): T {
  return concealed(value, keys) as T;
}

function concealed(value: Json | undefined, keys: Digester): Json | undefined {
  if (typeof value === 'string') return withoutCredentials(value);
  if (Array.isArray(value)) return value.map((item) => concealed(item, keys) ?? null);
  if (!isObject(value)) return value;
  const isSecret = typeof value.kind === 'string' && value.kind.toLowerCase() === 'secret' && isSecretShaped(value);
  return mapValues(value, (member, key) => {
    if (isSecret && !PLAIN_SECRET_FIELDS.has(key)) return maskedValues(member, keys);
    // It repeats the whole object, values and all.
    if (key === ANNOTATIONS.lastApplied) return maskOf(member, keys);
    if (key === 'sync' && isObject(member) && member.manifests) {
      return { ...(concealed(member, keys) as JsonObject), manifests: concealedManifests(member.manifests, keys) };
    }
    return concealed(member, keys);
  });
}

/** A reference to a Secret has its kind too, and nothing to hide. */
function isSecretShaped(object: JsonObject): boolean {
  return ['metadata', 'data', 'stringData'].some((key) => key in object);
}

function maskedValues(member: Json | undefined, keys: Digester): Json {
  if (member === null) return null;
  return isObject(member) ? mapValues(member, (value) => maskOf(value, keys)) : maskOf(member, keys);
}

/** A text that does not parse may hold anything, so only its digest is kept. */
function concealedManifests(texts: Json, keys: Digester): Json {
  if (!Array.isArray(texts)) return maskOf(texts, keys);
  return texts.map((text) => {
    try {
      const objects: KubeObject[] = readManifests(Buffer.from(text as string), 'manifest');
      return objects.map((object) => canonicalJson(conceal(object, keys))).join('\n---\n');
    } catch {
      return maskOf(text, keys);
    }
  });
}
