import { POLICY_CONFIG_MAP, type PolicyDocument, policyDocumentOf } from '../../domain/access/policy.js';
import { SECRET_TYPE_LABEL } from '../../domain/manage/secret-names.js';
import { ARGO_SECRET } from '../../domain/sign-in/tokens.js';
import type { Clusters } from '../cluster/clusters.js';
import { Informer } from '../cluster/informer.js';
import type { WatchTarget } from '../cluster/watch.js';
import { ANNOTATIONS } from '../../domain/annotations.js';
import { isObject } from '../../lib/json.js';
import type { KubeObject } from '../../domain/resource.js';
import type { RepositoryAccess } from '../sources/credentials.js';
import type { Logger } from '../../lib/logger.js';

type Texts = Record<string, string>;

export function dataOf(object: KubeObject | undefined): Texts {
  const data = isObject(object?.data) ? (object.data as Texts) : {};
  if (object?.kind !== 'Secret') return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

/** Follows Argo CD's ConfigMaps and Secrets in the control namespace, and keeps the clusters' credentials up to date. */
export class ControlConfig {
  readonly synced: Promise<unknown>;
  private readonly configMaps: Informer;
  private readonly labelledSecrets: Informer;
  private readonly argoSecret: Informer;
  private readonly listeners = new Set<() => void>();
  private currentAccess: RepositoryAccess | undefined;

  constructor(
    private readonly clusters: Clusters,
    private readonly namespace: string,
    logger: Logger,
  ) {
    const follow = (target: Omit<WatchTarget, 'group'>): Informer =>
      new Informer(clusters.local, { group: '', namespace, ...target }, (object) => this.changed(object), logger);
    this.configMaps = follow({ kind: 'ConfigMap' });
    this.labelledSecrets = follow({ kind: 'Secret', labelSelector: SECRET_TYPE_LABEL });
    this.argoSecret = follow({ kind: 'Secret', fieldSelector: `metadata.name=${ARGO_SECRET}` });
    this.synced = Promise.all(this.informers().map(({ synced }) => synced));
  }

  get healthy(): boolean {
    return this.informers().every(({ healthy }) => healthy);
  }

  argoConfigMap(): KubeObject | undefined {
    return this.configMaps.get(this.namespace, 'argocd-cm');
  }

  configMapData(name: string): Texts {
    return dataOf(this.configMaps.get(this.namespace, name));
  }

  policyConfigMap(): KubeObject | undefined {
    return this.configMaps.get(this.namespace, POLICY_CONFIG_MAP);
  }

  policyDocument(): PolicyDocument {
    return policyDocumentOf(dataOf(this.policyConfigMap()), dataOf(this.argoConfigMap()));
  }

  argoSecretObject(): KubeObject | undefined {
    return this.argoSecret.get(this.namespace, ARGO_SECRET);
  }

  argoSecretData(): Texts {
    return dataOf(this.argoSecretObject());
  }

  secretsOfType(type: string): KubeObject[] {
    return this.labelledSecrets.all().filter(({ metadata }) => metadata.labels?.[SECRET_TYPE_LABEL] === type);
  }

  access(): RepositoryAccess {
    return (this.currentAccess ??= {
      repositories: this.secretsOfType('repository').map(dataOf),
      credentialTemplates: this.secretsOfType('repo-creds').map(dataOf),
      knownHosts: dataOf(this.configMaps.get(this.namespace, 'argocd-ssh-known-hosts-cm')).ssh_known_hosts ?? '',
      certificates: dataOf(this.configMaps.get(this.namespace, 'argocd-tls-certs-cm')),
    });
  }

  /** Gives back the function that ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  relist(): Promise<unknown> {
    return Promise.all(this.informers().map((informer) => informer.relist()));
  }

  stop(): void {
    for (const informer of this.informers()) informer.stop();
  }

  private informers(): Informer[] {
    return [this.configMaps, this.labelledSecrets, this.argoSecret];
  }

  private changed({ kind, metadata }: KubeObject): void {
    if (kind === 'ConfigMap' && !metadata.name?.startsWith('argocd-')) return;
    this.currentAccess = undefined;
    if (kind === 'Secret') {
      const described = this.secretsOfType('cluster').map((secret) => ({
        ...dataOf(secret),
        skipReconcile: secret.metadata.annotations?.[ANNOTATIONS.skipReconcile] ?? '',
      }));
      this.clusters.update(described);
    }
    for (const listener of this.listeners) listener();
  }
}
