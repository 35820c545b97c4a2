import { listAt, textAt, valueAt } from '../../lib/json.js';
import { withDeadline } from '../../lib/pause.js';
import {
  assumeRole,
  type AwsCredentials,
  type AwsService,
  awsService,
  callAwsAction,
  presignedUrl,
  STS_VERSION,
} from './aws-api.js';
import { checkedToken, type Token, TokenError, type Variables } from './token.js';

/** EKS takes a presigned URL for this long, whatever the URL says. */
const EKS_TOKEN_MS = 15 * 60_000;
const CHAIN_TIMEOUT_MS = 30_000;
const EKS_HOST = /\.([a-z\d-]+)\.(?:eks\.amazonaws\.com|(?:eks\.amazonaws|api\.amazonwebservices)\.com\.cn|api\.aws)$/;
const ECR_HOST = /^\d{12}\.dkr\.ecr(?:-fips)?\.([a-z]{2}-[a-z]+(?:-[a-z]+)?-\d)\.amazonaws\.com(?:\.cn)?$/;

/** The SDK takes all others from the environment of the process alone. */
export const AWS_VARIABLES = `AWS_REGION AWS_DEFAULT_REGION AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN
  AWS_PROFILE AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_ROLE_ARN AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE
  AWS_ENDPOINT_URL AWS_ENDPOINT_URL_STS AWS_USE_FIPS_ENDPOINT`.split(/\s+/);

export interface EksCluster {
  clusterName: string;
  roleARN?: string;
  profile?: string;
}

/** Undefined for a host that is not a private registry of ECR. */
export function ecrRegion(hostname: string): string | undefined {
  return ECR_HOST.exec(hostname)?.[1];
}

export async function eksToken(cluster: EksCluster, server: string, env: Variables): Promise<Token> {
  const ofServer = EKS_HOST.exec(URL.parse(server)?.hostname ?? '')?.[1];
  const sts = awsService('sts', env.AWS_REGION || env.AWS_DEFAULT_REGION || ofServer || 'us-east-1', env);
  const credentials = await awsCredentials(sts, env, cluster);
  const expiresAtMs = Math.min(Date.now() + EKS_TOKEN_MS, credentials.expiration?.getTime() || Infinity);
  const url = await presignedUrl(sts, credentials, {
    query: { Action: 'GetCallerIdentity', Version: STS_VERSION },
    headers: { 'x-k8s-aws-id': cluster.clusterName },
  });
  return { value: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`, expiresAtMs };
}

/** The password of the user `AWS`. */
export async function ecrToken(region: string, env: Variables): Promise<Token> {
  const credentials = await ownCredentials(awsService('sts', env.AWS_REGION || region, env), env);
  const ecr = awsService('ecr', region, env);
  const action = 'AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken';
  const [data] = listAt(await callAwsAction(ecr, action, {}, credentials), 'authorizationData');
  const login = Buffer.from(textAt(data, 'authorizationToken') ?? '', 'base64').toString();
  return checkedToken('AWS ECR', /^AWS:(.*)$/.exec(login)?.[1], 1000 * Number(valueAt(data, 'expiresAt')));
}

/** Our own, or those of a role that we may assume. */
export async function awsCredentials(
  sts: AwsService,
  env: Variables,
  { roleARN, profile }: Omit<EksCluster, 'clusterName'>,
): Promise<AwsCredentials> {
  const own = await ownCredentials(sts, env, profile);
  return roleARN ? assumeRole(sts, { RoleArn: roleARN, RoleSessionName: 'synclog' }, own) : own;
}

async function ownCredentials(sts: AwsService, env: Variables, named?: string): Promise<AwsCredentials> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (!named && accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined };
  const profile = named || env.AWS_PROFILE || undefined;
  const options = {
    profile,
    ignoreCache: true,
    filepath: env.AWS_SHARED_CREDENTIALS_FILE,
    configFilepath: env.AWS_CONFIG_FILE,
    roleArn: env.AWS_ROLE_ARN,
    roleSessionName: env.AWS_ROLE_SESSION_NAME,
    webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE,
    roleAssumer: (source: AwsCredentials, input: object) => assumeRole(sts, input, source),
    roleAssumerWithWebIdentity: (input: object) => assumeRole(sts, input),
  };
  // The whole chain would pass over a misspelt profile, and go on as the node.
  const provider = profile
    ? (await import('@aws-sdk/credential-provider-ini')).fromIni(options)
    : (await import('@aws-sdk/credential-provider-node')).defaultProvider(options);
  try {
    // The SDK would wait for a `credential_process` for ever.
    return await withDeadline(CHAIN_TIMEOUT_MS, provider());
  } catch (error) {
    if (error instanceof TokenError) throw error;
    // The SDK's messages quote files, and what a `credential_process` printed.
    const { code } = error as NodeJS.ErrnoException;
    const cause = /^E[A-Z]+$/.test(code ?? '') ? ` (${code})` : '';
    throw new TokenError(`no AWS credentials were found${profile ? ` in the profile ${profile}` : ''}${cause}`);
  }
}
