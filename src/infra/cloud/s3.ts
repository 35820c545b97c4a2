// The two calls that an archive needs. The SDK's client would add megabytes to every installation.
import { createHash } from 'node:crypto';
import { request } from 'undici';
import { createDispatcher } from '../../lib/dispatcher.js';
import { isLoopback } from '../../lib/loopback.js';
import { type AwsCredentials, awsService, errorCodeIn, signedHeaders } from './aws-api.js';
import { awsCredentials } from './aws.js';
import type { Variables } from './token.js';
import { pause } from '../../lib/pause.js';

const SILENCE_MS = 30_000;
const RETRY_AFTER_MS = [200, 1000];
/** Credentials are asked for again this long before they end, and at least this often. */
const CREDENTIALS_MS = 5 * 60_000;

export class S3Bucket {
  private readonly region: string;
  private readonly url: URL;
  private readonly dispatcher: ReturnType<typeof createDispatcher>;
  private credentials: { value: AwsCredentials; untilMs: number } | undefined;

  constructor(
    name: string,
    private readonly env: Variables,
  ) {
    this.region = env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
    this.url = awsService('s3', this.region, env).url;
    // Other servers have no name for each bucket, and AWS has no certificate for a name with dots.
    if (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || name.includes('.'))
      this.url.pathname = `${this.url.pathname.replace(/\/$/, '')}/${name}/`;
    else this.url.hostname = `${name}.${this.url.hostname}`;
    this.dispatcher = createDispatcher({ direct: isLoopback(this.url.hostname), tls: { rejectUnauthorized: true } });
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    // A bucket with Object Lock demands this checksum.
    await this.send('PUT', key, { 'content-md5': createHash('md5').update(bytes).digest('base64') }, bytes);
  }

  get(key: string, part?: { start: number; length: number }): Promise<Buffer> {
    return this.send('GET', key, part ? { range: `bytes=${part.start}-${part.start + part.length - 1}` } : {});
  }

  private async send(method: 'GET' | 'PUT', key: string, more: object, body?: Uint8Array): Promise<Buffer> {
    const url = new URL(`./${key.split('/').map(escapeSegment).join('/')}`, this.url);
    const checksum = createHash('sha256')
      .update(body ?? '')
      .digest('hex');
    const service = { name: 's3' as const, region: this.region, url };
    for (let attempt = 0; ; attempt++) {
      const unsigned = { method, headers: { ...more, 'x-amz-content-sha256': checksum } };
      const headers = await signedHeaders(service, unsigned, await this.currentCredentials());
      const { status, bytes, problem } = await this.exchange(url, method, headers, body);
      if (status === 200 || status === 206) return bytes;
      const waitMs = RETRY_AFTER_MS[attempt];
      if ((status > 0 && status < 500) || waitMs === undefined) throw new Error(problem);
      await pause(waitMs);
    }
  }

  /** The status is 0 if there was no answer. */
  private async exchange(
    url: URL,
    method: 'GET' | 'PUT',
    headers: Record<string, string>,
    body: Uint8Array | undefined,
  ): Promise<{ status: number; bytes: Buffer; problem: string }> {
    const limits = { dispatcher: this.dispatcher, headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS };
    try {
      const { statusCode: status, body: answer } = await request(url, { method, headers, body, ...limits });
      const bytes = Buffer.from(await answer.arrayBuffer());
      const code = status < 300 ? undefined : errorCodeIn(bytes.toString());
      return { status, bytes, problem: `S3 refused (HTTP ${status}${code ? `, ${code}` : ''})` };
    } catch (error) {
      const cause = (error as NodeJS.ErrnoException).code ?? 'no answer';
      return { status: 0, bytes: Buffer.alloc(0), problem: `the request to ${url.host} failed (${cause})` };
    }
  }

  private async currentCredentials(): Promise<AwsCredentials> {
    if (this.credentials && Date.now() < this.credentials.untilMs) return this.credentials.value;
    const value = await awsCredentials(awsService('sts', this.region, this.env), this.env, {});
    const endsMs = value.expiration?.getTime() ?? Infinity;
    this.credentials = { value, untilMs: Math.min(endsMs - CREDENTIALS_MS, Date.now() + CREDENTIALS_MS) };
    return value;
  }
}

/** As Signature Version 4 has it, which leaves fewer characters alone than a URL does. */
function escapeSegment(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (one) => `%${one.charCodeAt(0).toString(16).toUpperCase()}`);
}
