import { LRUCache } from 'lru-cache';
import { fingerprint, type Json, listAt, parseJson, textAt } from '../../../lib/json.js';
import type { Remote } from '../credentials.js';
import { bodyOf, type HttpClient, type HttpOptions, type HttpResponse } from '../http-client.js';
import { LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { sha256 } from '../../../lib/sha256.js';

export const OCI_DIGEST = /^sha256:[\da-f]{64}$/;
export const CHART_LAYER = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';

const TAG = /^\w[\w.-]{0,127}$/;
const CONTENT_LAYER = /[./]tar(?:[+.]gzip)?$/;
const MANIFEST_TYPES =
  'application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json';
const DOCUMENT_BYTES = 4 * LIMITS.settingsFileBytes;
const MANIFEST = { accept: MANIFEST_TYPES, maxBytes: DOCUMENT_BYTES };
const TAG_PAGES = 1000;

/** The pull side of the OCI distribution protocol. A remote's URL is `oci://registry/repository`. */
export class OciRegistry {
  private readonly tokens = new LRUCache<string, string>({ max: 1000, ttl: 60_000 });

  constructor(private readonly http: HttpClient) {}

  /** With `+` for `_`, as Helm has it: a tag cannot hold a version's plus sign. */
  async tags(remote: Remote): Promise<string[]> {
    const subject = `the tags of ${remote.url}`;
    const tags: string[] = [];
    let query: string | undefined = '';
    for (let page = 0; query !== undefined; page++) {
      if (page === TAG_PAGES) throw new SourceError(`${subject}: more than ${TAG_PAGES} pages`);
      const response = await this.get(remote, `tags/list${query}`, { maxBytes: DOCUMENT_BYTES });
      for (const tag of listAt(readJson(bodyOf(response, subject), subject), 'tags')) {
        if (typeof tag === 'string') tags.push(tag.replaceAll('_', '+'));
      }
      query = /<[^?>]*(\?[^>]*)>;\s*rel="?next/.exec(String(response.headers.link))?.[1];
    }
    return tags;
  }

  /** Registries count a GET of a manifest as a pull, and a HEAD not. Only one that does not tell the digest gets a GET. */
  async digest(remote: Remote, tag: string): Promise<string> {
    const { status, headers } = await this.get(remote, manifestPath(remote, tag), { ...MANIFEST, method: 'HEAD' });
    const told = String(headers['docker-content-digest']);
    if (status === 200 && OCI_DIGEST.test(told)) return told;
    return `sha256:${sha256(await this.manifest(remote, tag))}`;
  }

  /** The one layer of an artifact that holds its files. */
  async content(remote: Remote, reference: string): Promise<{ archive: Buffer; mediaType: string }> {
    const subject = `${remote.url} at ${reference}`;
    const layers = listAt(readJson(await this.manifest(remote, reference), subject), 'layers');
    if (layers.length > LIMITS.artifactLayers) {
      throw new SourceError(`${subject}: more layers than the limit of ${LIMITS.artifactLayers}`);
    }
    const [layer, ...others] = layers.filter((each) => CONTENT_LAYER.test(textAt(each, 'mediaType') ?? ''));
    const digest = textAt(layer, 'digest') ?? '';
    if (!OCI_DIGEST.test(digest) || others.length > 0) {
      throw new SourceError(`${subject}: an artifact must have exactly one tar layer`);
    }
    const archive = bodyOf(await this.get(remote, `blobs/${digest}`), subject);
    return { archive: verified(archive, digest, subject), mediaType: textAt(layer, 'mediaType') ?? '' };
  }

  /** A Secret may name a whole registry or a folder of it, so only the sign-in is tried. */
  async check(remote: Remote): Promise<void> {
    bodyOf(await this.get({ ...remote, url: remote.origin }, '', { maxBytes: DOCUMENT_BYTES }), remote.url);
  }

  private async manifest(remote: Remote, reference: string): Promise<Buffer> {
    const subject = `${remote.url} at ${reference}`;
    const body = bodyOf(await this.get(remote, manifestPath(remote, reference), MANIFEST), subject);
    return OCI_DIGEST.test(reference) ? verified(body, reference, subject) : body;
  }

  private async get(oci: Remote, path: string, options: HttpOptions = {}): Promise<HttpResponse> {
    const { host, pathname } = new URL(oci.url);
    const repository = pathname.replace(/^\/|\/$/g, '');
    const server = host === 'docker.io' ? 'registry-1.docker.io' : host;
    const { origin } = new URL(`${oci.plainHttp ? 'http' : 'https'}://${server}`);
    const remote = { ...(await this.http.signIn(oci)), origin };
    const key = fingerprint([origin, repository, remote.credentials]);
    const send = (): Promise<HttpResponse> =>
      this.http.get(`${origin}/v2/${repository && `${repository}/`}${path}`, remote, {
        ...options,
        authorization: this.tokens.get(key),
      });
    const response = await send();
    const challenge = response.headers['www-authenticate'] ?? '';
    // Only the registry itself may say where its credentials go, and not a host that it redirected to.
    if (response.status !== 401 || !/^bearer /i.test(challenge) || !response.url.startsWith(`${origin}/`))
      return response;
    this.tokens.set(key, `Bearer ${await this.token(remote, challenge, repository)}`);
    return send();
  }

  private async token(remote: Remote, challenge: string, repository: string): Promise<string> {
    const subject = `signing in to ${remote.url}`;
    const realm = URL.parse(/realm="([^"]*)"/.exec(challenge)?.[1] ?? '');
    if (!realm || (realm.protocol !== 'https:' && !remote.plainHttp)) {
      throw new SourceError(`${subject}: the registry names no token service that uses HTTPS`);
    }
    const service = /service="([^"]*)"/.exec(challenge)?.[1];
    if (service) realm.searchParams.set('service', service);
    if (repository) realm.searchParams.set('scope', `repository:${repository}:pull`);
    const { authorization } = remote.credentials;
    const response = await this.http.get(realm.href, remote, { authorization, maxBytes: DOCUMENT_BYTES });
    const answer = readJson(bodyOf(response, subject), subject);
    const token = textAt(answer, 'token') ?? textAt(answer, 'access_token');
    if (!token) throw new SourceError(`${subject}: the token service gave no token`);
    return token;
  }
}

function manifestPath({ url }: Remote, written: string): string {
  const reference = written.replaceAll('+', '_');
  if (TAG.test(reference) || OCI_DIGEST.test(reference)) return `manifests/${reference}`;
  throw new SourceError(`${url} at ${written}: not a tag or a digest`);
}

function verified(content: Buffer, digest: string, subject: string): Buffer {
  if (`sha256:${sha256(content)}` !== digest)
    throw new SourceError(`${subject}: the content does not match its digest`);
  return content;
}

function readJson(body: Buffer, subject: string): Json {
  try {
    return parseJson(body.toString());
  } catch {
    throw new SourceError(`${subject}: the answer is not JSON`);
  }
}
