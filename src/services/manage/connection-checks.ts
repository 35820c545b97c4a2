import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { ConnectionState } from '../../contract/connections.js';
import { seconds } from '../../domain/application/status-parts.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { LOCAL_CLUSTER } from '../../domain/resource.js';
import { ClusterUnreachableError, KubeClient, succeeded } from '../../infra/cluster/client.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { endpointOf, normalizeServer } from '../../infra/cluster/connection/cluster-secret.js';
import { Keyring } from '../../infra/keys/keyring.js';
import type { RepositoryAccess } from '../../infra/sources/credentials.js';
import { SourceError } from '../../infra/sources/source-error.js';
import { Sources } from '../../infra/sources/sources.js';
import { atMost } from '../../lib/at-most.js';
import { canonicalJson, textAt } from '../../lib/json.js';
import { pause } from '../../lib/pause.js';
import { clip } from '../../lib/text.js';
import type { Texts } from './config-secrets.js';

const REMEMBERED_MS = 30_000;
const PATIENCE_MS = 15_000;
const PARALLEL_CHECKS = 16;

export interface Checked {
  state: ConnectionState;
  /** Of a cluster. */
  version?: string;
}

type Finding = { problem?: string; version?: string };
type Check = (signal: AbortSignal) => Promise<Finding>;

/** Tries repositories and clusters, stored or not. A finding is kept briefly, and only for the very same settings. */
@Injectable()
export class ConnectionChecks {
  private readonly limit = pLimit(PARALLEL_CHECKS);
  private readonly findings = new LRUCache<string, Checked, Check>({
    ...atMost(5000),
    ttl: REMEMBERED_MS,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context }) => this.limit(() => run(context)),
  });

  constructor(
    private readonly sources: Sources,
    private readonly clusters: Clusters,
    private readonly keyring: Keyring,
  ) {}

  repository(data: Texts, access: RepositoryAccess, { again = false } = {}): Promise<Checked> {
    return this.remembered([data, access.credentialTemplates], again, async () => {
      try {
        await this.sources.check(data, access);
        return {};
      } catch (error) {
        if (error instanceof SourceError) return { problem: error.message };
        throw error;
      }
    });
  }

  cluster(data: Texts, { again = false } = {}): Promise<Checked> {
    const server = normalizeServer(data.server ?? '');
    return this.remembered([server, data.config], again, async (signal) => {
      if (server === LOCAL_CLUSTER.server) return versionOf(this.clusters.local.client, signal);
      const client = new KubeClient(server, { readOnly: true });
      client.connect(endpointOf(data));
      return versionOf(client, signal).finally(() => client.close());
    });
  }

  private remembered(settings: unknown, forceRefresh: boolean, context: Check): Promise<Checked> {
    return this.findings.forceFetch(this.keyring.digest(canonicalJson(settings)), { forceRefresh, context });
  }
}

async function run(check: Check): Promise<Checked> {
  const attemptedAt = seconds(new Date().toISOString()) ?? '';
  const ended = new AbortController();
  const silence = pause(PATIENCE_MS, ended.signal).then((): Finding => ({
    problem: `no answer within ${PATIENCE_MS / 1000} s`,
  }));
  const { problem, version } = await Promise.race([check(ended.signal), silence]).finally(() => ended.abort());
  const message = clip(withoutCredentials(problem ?? ''));
  return { state: { status: problem ? 'Failed' : 'Successful', message, attemptedAt }, version };
}

/** Anyone may ask a cluster for its version, so that alone would not try the credentials. */
async function versionOf(client: KubeClient, signal: AbortSignal): Promise<Finding> {
  try {
    const answers = await Promise.all(
      ['/version', '/api'].map((path) => client.request({ method: 'GET', path, signal })),
    );
    const refused = answers.find((answer) => !succeeded(answer));
    const [version] = /\d+\.\d+\.\d+/.exec(textAt(answers[0]?.body, 'gitVersion') ?? '') ?? [];
    if (refused) return { problem: `${client.server} answered ${refused.status}` };
    return version ? { version } : { problem: `${client.server} does not answer as Kubernetes does` };
  } catch (error) {
    if (error instanceof ClusterUnreachableError) return { problem: error.message };
    throw error;
  }
}
