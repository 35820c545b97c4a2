import { z } from 'zod';
import type { PullRequestAnswer, RepositoryAnswer } from '../../../domain/set/generators/clients.js';
import { type Connection, ScmHttp } from './http.js';

/** Hosts count many requests at once as abuse. */
export const PARALLEL_REPOSITORIES = 4;

/** What a generator may read: its host, and the Secrets and ConfigMaps that it names. */
export interface ScmAccess {
  http: ScmHttp;
  /** Whether it may sign in to a cloud as synclog itself. */
  mayUseOwnIdentity?: boolean;
  secret(name: string, key: string): Promise<string>;
  configMap(name: string, key: string): Promise<string>;
  githubApp(secret: string): Promise<Record<string, string>>;
}

export interface Repository extends Pick<RepositoryAnswer, 'organization' | 'repository' | 'repositoryId' | 'labels'> {
  urls: { ssh?: string; https?: string; 'https-fips'?: string };
  /** Undefined for an empty repository. */
  defaultBranch: string | undefined;
  /** The default branch or, with `allBranches`, all. */
  branches(): Promise<{ branch: string; sha: string }[]>;
  hasPath(path: string, head: { branch: string; sha: string }): Promise<boolean>;
}

export interface Provider {
  pullRequests(fields: unknown, access: ScmAccess): Promise<PullRequestAnswer[]>;
  repositories(fields: unknown, access: ScmAccess): Promise<Repository[]>;
}

export const optionalText = z.string().optional();
export const optionalFlag = z.boolean().optional();
export const optionalTexts = z.array(z.string()).optional();
export const SecretRef = z.object({ secretName: z.string(), key: z.string() });
export const TLS_FIELDS = {
  insecure: optionalFlag,
  caRef: z.object({ configMapName: z.string(), key: z.string() }).optional(),
};
export const LOGIN_FIELDS = {
  basicAuth: z.object({ username: z.string(), passwordRef: SecretRef }).optional(),
  bearerToken: z.object({ tokenRef: SecretRef }).optional(),
};

type ConnectionFields = z.infer<z.ZodObject<typeof TLS_FIELDS & typeof LOGIN_FIELDS>> & {
  tokenRef?: z.infer<typeof SecretRef>;
};

export async function connect(fields: ConnectionFields, access: ScmAccess, scheme = 'Bearer'): Promise<Connection> {
  const { insecure, caRef, basicAuth, tokenRef = fields.bearerToken?.tokenRef } = fields;
  const secret = async ({ secretName, key }: z.infer<typeof SecretRef>): Promise<string> =>
    (await access.secret(secretName, key)).trim();
  const basic =
    basicAuth &&
    `Basic ${Buffer.from(`${basicAuth.username}:${await secret(basicAuth.passwordRef)}`).toString('base64')}`;
  return {
    insecure,
    ca: caRef && (await access.configMap(caRef.configMapName, caRef.key)),
    authorization: tokenRef ? `${scheme} ${await secret(tokenRef)}` : basic,
  };
}

export function withLabels(pulls: PullRequestAnswer[], wanted: string[] = []): PullRequestAnswer[] {
  return pulls.filter(({ labels }) => wanted.every((label) => labels.includes(label)));
}

export async function exists(http: ScmHttp, url: string, connection: Connection): Promise<boolean> {
  return (await http.find(url, connection, z.unknown())) !== undefined;
}
