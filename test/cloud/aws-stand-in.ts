// STS, ECR's API and the agent of EKS Pod Identity. It checks Signature Version 4 with no code of the SDK.
import { createHash, createHmac, randomUUID } from 'node:crypto';
import { type Asked, Issued, type Reply, standIn } from './support.js';

export const REGION = 'xx-test-1';
export const USER = { AWS_ACCESS_KEY_ID: 'AKIDUSER', AWS_SECRET_ACCESS_KEY: 'hunter2/user' };
export const role = (name: string) => `arn:aws:iam::111122223333:role/${name}`;
const TRUSTS: Record<string, string[]> = { [role('deployer')]: ['user', role('pod')] };

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const escaped = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

export async function startAws() {
  const keys = new Map([[USER.AWS_ACCESS_KEY_ID, { secret: USER.AWS_SECRET_ACCESS_KEY, session: '' }]]);
  const sessions = new Issued();
  const passwords = new Issued();

  function signer({ method, url, headers, body }: Asked, service: string) {
    const query = url.searchParams;
    const part = (name: string) =>
      query.get(`X-Amz-${name}`) ?? new RegExp(`${name}=([^,]+)`).exec(headers.authorization ?? '')?.[1] ?? '';
    const [id = '', ...scope] = part('Credential').split('/');
    const date = query.get('X-Amz-Date') ?? String(headers['x-amz-date']);
    const signedMs = Date.parse(date.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
    const key = keys.get(id);
    if (!key || scope.join('/') !== `${date.slice(0, 8)}/${REGION}/${service}/aws4_request`) return undefined;
    if (!(Math.abs(Date.now() - signedMs) <= 15 * 60_000)) return undefined;
    if (key.session !== (query.get('X-Amz-Security-Token') ?? headers['x-amz-security-token'] ?? '')) return undefined;
    const names = part('SignedHeaders').split(';');
    const pairs = [...query].filter(([name]) => name !== 'X-Amz-Signature').sort(([a], [b]) => (a < b ? -1 : 1));
    const canonical = [
      method,
      url.pathname,
      pairs.map((pair) => pair.map(escaped).join('=')).join('&'),
      names.map((name) => `${name}:${headers[name]}\n`).join(''),
      names.join(';'),
      sha256(body),
    ];
    const toSign = ['AWS4-HMAC-SHA256', date, scope.join('/'), sha256(canonical.join('\n'))].join('\n');
    let signature = Buffer.from(`AWS4${key.secret}`);
    for (const step of [...scope, toSign]) signature = createHmac('sha256', signature).update(step).digest();
    if (!names.includes('host') || signature.toString('hex') !== part('Signature')) return undefined;
    return key.session ? sessions.holder(key.session) : 'user';
  }

  function session(arn: string) {
    const [AccessKeyId, SecretAccessKey] = [`ASIA${keys.size}`, randomUUID()];
    const SessionToken = sessions.add(arn, 3600, `a+b/${randomUUID()}==`);
    keys.set(AccessKeyId, { secret: SecretAccessKey, session: SessionToken });
    return { AccessKeyId, SecretAccessKey, SessionToken, Expiration: new Date(Date.now() + 3_600_000).toISOString() };
  }

  function assumed(arn: string): Reply {
    const fields = Object.entries(session(arn)).map(([name, value]) => `<${name}>${value}</${name}>`);
    return [200, `<Response><Result><Credentials>${fields.join('\n')}</Credentials></Result></Response>`];
  }

  function sts(asked: Asked): Reply {
    const {
      Action,
      Version,
      RoleArn = '',
      RoleSessionName,
      WebIdentityToken,
    } = {
      ...Object.fromEntries(asked.url.searchParams),
      ...asked.form,
    };
    const refuse = (code: string): Reply => [
      403,
      `<ErrorResponse><Error><Code>${code}</Code><Message>${asked.body}</Message></Error></ErrorResponse>`,
    ];
    if (Version !== '2011-06-15' || (RoleArn && !RoleSessionName)) return refuse('ValidationError');
    if (Action === 'AssumeRoleWithWebIdentity')
      return WebIdentityToken === 'projected' && RoleArn === role('pod')
        ? assumed(RoleArn)
        : refuse('InvalidIdentityToken');
    const caller = signer(asked, 'sts');
    if (!caller) return refuse('SignatureDoesNotMatch');
    if (Action === 'GetCallerIdentity') return [200, caller];
    return Action === 'AssumeRole' && TRUSTS[RoleArn]?.includes(caller) ? assumed(RoleArn) : refuse('AccessDenied');
  }

  const server = await standIn((asked) => {
    if (asked.url.pathname === '/v1/credentials') {
      const { SessionToken: Token, ...rest } = session(role('pod'));
      return asked.headers.authorization === 'projected' ? [200, { Token, ...rest }] : [401];
    }
    if (asked.headers['x-amz-target'] !== 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken')
      return sts(asked);
    const caller = signer(asked, 'ecr');
    if (!caller) return [400, { __type: 'InvalidSignatureException', message: asked.headers.authorization }];
    const authorizationToken = btoa(`AWS:${passwords.add(caller, 43_200)}`);
    return [200, { authorizationData: [{ authorizationToken, expiresAt: Date.now() / 1000 + 43_200 }] }];
  });

  /** As an EKS cluster does: it adds its own name to the presigned request, and asks STS who signed that. */
  async function eksUser(authorization: string, cluster: string) {
    const encoded = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(authorization)?.[1] ?? '';
    const url = URL.parse(Buffer.from(encoded, 'base64url').toString());
    if (url?.origin !== server.url || url.pathname !== '/') return undefined;
    const allowed =
      /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;
    const query = url.searchParams;
    if (![...query.keys()].every((name) => allowed.test(name)) || Number(query.get('X-Amz-Expires')) > 900)
      return undefined;
    if (!query.get('X-Amz-SignedHeaders')?.split(';').includes('x-k8s-aws-id')) return undefined;
    const response = await fetch(url, { headers: { 'x-k8s-aws-id': cluster } });
    const caller = await response.text();
    return response.ok ? caller : undefined;
  }

  return { ...server, passwords, eksUser, signer };
}
