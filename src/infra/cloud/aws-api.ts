// The few calls that we make of AWS. The SDK's clients for them would add megabytes to every installation.
import { createHash, createHmac } from 'node:crypto';
import type { SignatureV4 } from '@smithy/signature-v4';
import { sendToCloud } from './host.js';
import { jsonOrNothing, postForm, TokenError, type TokenRequest, type Variables } from './token.js';

export const STS_VERSION = '2011-06-15';

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export interface AwsService {
  name: 'sts' | 'ecr' | 'codecommit' | 'tagging' | 's3';
  region: string;
  url: URL;
}

export class AwsRefusal extends TokenError {
  constructor(
    { name }: AwsService,
    status: number,
    readonly code: string | undefined,
  ) {
    super(`AWS ${name.toUpperCase()} refused (HTTP ${status}${code ? `, ${code}` : ''})`);
  }
}

export function awsService(name: AwsService['name'], region: string, env: Variables): AwsService {
  // In GovCloud the ordinary endpoint of STS is the one for FIPS.
  const isFips = env.AWS_USE_FIPS_ENDPOINT === 'true' && !(name === 'sts' && region.startsWith('us-gov-'));
  const host = `${name === 'ecr' ? 'api.' : ''}${name}${isFips ? '-fips' : ''}.${region}.amazonaws.com`;
  const id = name === 'tagging' ? 'RESOURCE_GROUPS_TAGGING_API' : name.toUpperCase();
  const given = env[`AWS_ENDPOINT_URL_${id}`] || env.AWS_ENDPOINT_URL;
  const url = URL.parse(given || `https://${host}${region.startsWith('cn-') ? '.cn' : ''}`);
  if (!url) throw new TokenError(given ? 'AWS_ENDPOINT_URL is not a URL' : 'AWS_REGION is not a region');
  return { name, region, url };
}

type Bytes = string | ArrayBuffer | ArrayBufferView;

function bufferOf(data: Bytes): Buffer {
  if (typeof data === 'string') return Buffer.from(data);
  return ArrayBuffer.isView(data) ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : Buffer.from(data);
}

class Sha256 {
  private readonly hash: ReturnType<typeof createHash | typeof createHmac>;

  constructor(secret?: Bytes) {
    this.hash = secret ? createHmac('sha256', bufferOf(secret)) : createHash('sha256');
  }

  update(data: Bytes): void {
    this.hash.update(bufferOf(data));
  }

  digest(): Promise<Uint8Array> {
    return Promise.resolve(this.hash.digest());
  }
}

async function signer({ name, region }: AwsService, credentials: AwsCredentials): Promise<SignatureV4> {
  const { SignatureV4 } = await import('@smithy/signature-v4');
  // S3 alone signs a path as it is sent.
  const uriEscapePath = name !== 's3';
  return new SignatureV4({ service: name, region, credentials, sha256: Sha256, applyChecksum: false, uriEscapePath });
}

function target({ url }: AwsService): { protocol: string; hostname: string; path: string } {
  return { protocol: url.protocol, hostname: url.hostname, path: url.pathname };
}

/** A URL with which anyone can make this one GET in our name, if they add the same headers. */
export async function presignedUrl(
  service: AwsService,
  credentials: AwsCredentials,
  { query, headers }: Record<'query' | 'headers', Record<string, string>>,
): Promise<string> {
  const request = { ...target(service), method: 'GET', query, headers: { ...headers, host: service.url.host } };
  const signed = await (await signer(service, credentials)).presign(request, { expiresIn: 60 });
  const pairs = Object.entries(signed.query ?? {}).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return `${service.url.href}?${pairs.join('&')}`;
}

export async function signedHeaders(
  service: AwsService,
  request: { method: string; headers?: Record<string, string>; body?: string },
  credentials: AwsCredentials | undefined,
): Promise<Record<string, string>> {
  const unsigned = { ...request, ...target(service), headers: { ...request.headers, host: service.url.host } };
  return (credentials ? await (await signer(service, credentials)).sign(unsigned) : unsigned).headers;
}

/** Only the code: the message beside it may quote a token, and has a new request id each time. */
export function errorCodeIn(answer: string): string | undefined {
  return /(?:<Code>|"__type"\s*:\s*"(?:[\w.]*#)?)([A-Za-z]{1,60})[<"]/.exec(answer)?.[1];
}

async function callAws(service: AwsService, request: TokenRequest, signAs?: AwsCredentials): Promise<string> {
  const headers = await signedHeaders(service, request, signAs);
  const { status, text } = await sendToCloud({ ...request, headers });
  if (status === 200) return text;
  throw new AwsRefusal(service, status, errorCodeIn(text));
}

/** An action of a service that speaks AWS's JSON protocol. */
export async function callAwsAction(
  service: AwsService,
  action: string,
  input: object,
  signAs: AwsCredentials,
): Promise<unknown> {
  const headers = { 'content-type': 'application/x-amz-json-1.1', 'x-amz-target': action };
  const request = { method: 'POST', url: service.url.href, headers, body: JSON.stringify(input) } as const;
  return jsonOrNothing(await callAws(service, request, signAs));
}

/** With credentials it is `AssumeRole`, and without them `AssumeRoleWithWebIdentity`. */
export async function assumeRole(sts: AwsService, input: object, signAs?: AwsCredentials): Promise<AwsCredentials> {
  const given = Object.entries(input).filter(([, value]) => value !== undefined);
  const fields = Object.fromEntries(given.map(([name, value]) => [name, String(value).trim()]));
  const action = { Action: signAs ? 'AssumeRole' : 'AssumeRoleWithWebIdentity', Version: STS_VERSION };
  const xml = await callAws(sts, postForm(sts.url.href, { ...action, ...fields }), signAs);
  const element = (name: string): string => {
    const text = new RegExp(`<${name}>([^<]+)</`).exec(xml)?.[1]?.trim();
    if (!text) throw new TokenError(`the answer of AWS STS has no ${name}`);
    return text;
  };
  return {
    accessKeyId: element('AccessKeyId'),
    secretAccessKey: element('SecretAccessKey'),
    sessionToken: element('SessionToken'),
    expiration: new Date(element('Expiration')),
  };
}
