import { ANNOTATIONS } from '../../domain/annotations.js';
import { canonicalJson, isObject, type Json, type JsonObject, sameJson, textAt } from '../../lib/json.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { LIMITS } from '../../infra/sources/limits.js';
import { readManifestFiles } from '../../infra/sources/manifest-reader.js';
import { YamlReader } from '../../infra/sources/yaml.js';
import type { Keyring } from '../../infra/keys/keyring.js';

type Digester = Pick<Keyring, 'digest'>;

/** Anything else in a Secret is taken for a value, a misspelt `stringData` included. */
const PLAIN_SECRET_FIELDS = new Set(['apiVersion', 'kind', 'type', 'immutable']);
/** Those that planning reads. Other tools, such as kapp and OpenShift, copy a Secret's values into its annotations. */
const PLAIN_SECRET_ANNOTATIONS =
  /^((argocd\.argoproj\.io|(meta\.)?helm\.sh|synclog\.dev)\/|kubernetes\.io\/service-account\.)/;

export function maskOf(value: Json | undefined, keys: Digester): string {
  return `hmac:${keys.digest(canonicalJson(value)).slice(0, 32)}`;
}

function mapValues(object: JsonObject, change: (value: Json | undefined, key: string) => Json | undefined): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/**
 * A copy fit for the record: every value of a Secret is a keyed digest, and no URL has credentials. Secrets are found
 * at any depth and inside strings, since one object may embed another, and so are manifests inside an Application's `operation`.
 */
export function conceal<T extends Json>(value: T, keys: Digester): T {
  return new Concealer(keys).copyOf(value) as T;
}

class Concealer {
  // This parses on the event loop, so all the manifests in one value share their limits.
  private readonly yaml = new YamlReader();
  private parsedLength = 0;

  constructor(private readonly keys: Digester) {}

  copyOf(value: Json | undefined): Json | undefined {
    if (typeof value === 'string') return withoutCredentials(mayHoldSecret(value) ? this.embedded(value) : value);
    if (Array.isArray(value)) return value.map((item) => this.copyOf(item) ?? null);
    if (!isObject(value)) return value;
    const isSecret = typeof value.kind === 'string' && value.kind.toLowerCase() === 'secret' && isSecretShaped(value);
    return mapValues(value, (member, key) => {
      if (isSecret && key === 'metadata') return this.secretMetadata(member);
      if (isSecret && !PLAIN_SECRET_FIELDS.has(key)) return this.maskedValues(member);
      // It repeats the whole object, values and all.
      if (key === ANNOTATIONS.lastApplied) return maskOf(member, this.keys);
      if (key === 'patch' && patchesSecret(value)) return maskOf(member, this.keys);
      if (key === 'sync' && isObject(member) && member.manifests) {
        return { ...(this.copyOf(member) as JsonObject), manifests: this.manifests(member.manifests) };
      }
      return this.copyOf(member);
    });
  }

  private secretMetadata(metadata: Json | undefined): Json | undefined {
    const copy = this.copyOf(metadata);
    if (!isObject(metadata) || !isObject(metadata.annotations)) return copy;
    const annotations = mapValues(metadata.annotations, (text, key) =>
      PLAIN_SECRET_ANNOTATIONS.test(key) ? this.copyOf(text) : text && maskOf(text, this.keys),
    );
    return { ...(copy as JsonObject), annotations };
  }

  private maskedValues(member: Json | undefined): Json {
    if (member === null) return null;
    return isObject(member) ? mapValues(member, (value) => maskOf(value, this.keys)) : maskOf(member, this.keys);
  }

  /** For YAML inside a string, as in `helm.values`. A template that does not parse is masked whole. */
  private embedded(text: string): string {
    try {
      if ((this.parsedLength += text.length) > LIMITS.inlineParseBytes) return maskOf(text, this.keys);
      const documents = this.yaml.read(text, 'text').map(({ value }) => value);
      if (documents.some((document) => typeof document === 'string')) return maskOf(text, this.keys);
      const concealed = documents.map((document) => this.copyOf(document));
      return sameJson(concealed, documents) ? text : concealed.map(canonicalJson).join('\n---\n');
    } catch {
      return maskOf(text, this.keys);
    }
  }

  /** A text that is not parsed may hold anything, so only its digest is kept. */
  private manifests(texts: Json): Json {
    if (!Array.isArray(texts)) return maskOf(texts, this.keys);
    return texts.map((text) => {
      if (typeof text !== 'string' || (this.parsedLength += text.length) > LIMITS.inlineParseBytes)
        return maskOf(text, this.keys);
      try {
        const objects = readManifestFiles([{ name: 'manifest', bytes: Buffer.from(text) }], this.yaml);
        return objects.map((object) => canonicalJson(this.copyOf(object))).join('\n---\n');
      } catch {
        return maskOf(text, this.keys);
      }
    });
  }
}

/** With no word boundaries, since in a quoted text a line may begin with the escape `\n`. */
function mayHoldSecret(text: string): boolean {
  return /kind\\*["']?\s*:\s*\\*["']?secret\b/i.test(text) && /(?<!meta)data\\*["']?\s*:/i.test(text);
}

/** For a Kustomize patch. One whose target names no kind may be for any. */
function patchesSecret(entry: JsonObject): boolean {
  const kind = textAt(entry, 'target', 'kind');
  return kind ? kind === 'Secret' : /\/(data|stringData)\b/.test(textAt(entry, 'patch') ?? '') && 'target' in entry;
}

/** A reference to a Secret has its kind too, and nothing to hide. */
function isSecretShaped(object: JsonObject): boolean {
  return ['metadata', 'data', 'stringData'].some((key) => key in object);
}
