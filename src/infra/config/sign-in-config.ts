import type { Logger } from 'pino';
import type { Texts } from '../../domain/sign-in/documents.js';
import { readSignInSettings, type SignInSettings } from '../../domain/sign-in/settings.js';
import { textAt } from '../../lib/json.js';
import { Cluster } from '../cluster/cluster.js';
import { Informer } from '../cluster/informer.js';
import { ControlConfig, dataOf } from './control-config.js';

export interface SignInFlags {
  rootPath?: string;
  dexServer?: string;
}

/** Follows all that signing in and TLS depend on, in the control namespace. */
export class SignInConfig {
  readonly synced: Promise<unknown>;
  private readonly secrets: Informer[];
  private readonly listeners = new Set<() => void>();
  private read: SignInSettings | undefined;
  private said: string[] = [];

  constructor(
    private readonly config: ControlConfig,
    cluster: Cluster,
    private readonly namespace: string,
    private readonly flags: SignInFlags,
    private readonly logger: Logger,
  ) {
    const changed = (): void => {
      this.read = undefined;
      for (const listener of this.listeners) listener();
    };
    const selectors = [
      // Without the label, whoever may edit argocd-cm could have any Secret sent to a provider of their own.
      { labelSelector: 'app.kubernetes.io/part-of=argocd' },
      { fieldSelector: 'metadata.name=argocd-server-tls' },
      { fieldSelector: 'metadata.name=argocd-dex-server-tls' },
    ];
    this.secrets = selectors.map(
      (selector) => new Informer(cluster, { group: '', kind: 'Secret', namespace, ...selector }, changed, logger),
    );
    this.synced = Promise.all([config.synced, ...this.secrets.map(({ synced }) => synced)]);
    config.subscribe(changed);
  }

  /** Wait for `synced` first. */
  settings(): SignInSettings {
    if (this.read) return this.read;
    const { config, flags } = this;
    const referenced = (this.secrets[0]?.all() ?? []).flatMap((secret) =>
      Object.entries(dataOf(secret)).map(([key, value]): [string, string] => [`${secret.metadata.name}:${key}`, value]),
    );
    const secretKey = textAt(config.argoSecretObject(), 'data', 'server.secretkey');
    const dexTls = this.secret('argocd-dex-server-tls');
    const settings = readSignInSettings({
      config: dataOf(config.argoConfigMap()),
      parameters: {
        ...config.configMapData('argocd-cmd-params-cm'),
        ...(flags.dexServer && { 'server.dex.server': flags.dexServer }),
      },
      secrets: { ...Object.fromEntries(referenced), ...config.argoSecretData() },
      secretKey: secretKey ? Buffer.from(secretKey, 'base64') : undefined,
      dexAuthorities: dexTls['ca.crt'] ?? dexTls['tls.crt'],
    });
    for (const problem of settings.problems)
      if (!this.said.includes(problem)) this.logger.warn(`Signing in: ${problem}`);
    this.said = settings.problems;
    return (this.read = { ...settings, rootPath: flags.rootPath ?? settings.rootPath });
  }

  certificate(): { cert: string; key: string } | undefined {
    // Argo CD keeps its self-signed one in argocd-secret, and an ingress that speaks HTTPS to it relies on that.
    return [this.secret('argocd-server-tls'), this.config.argoSecretData()].flatMap(
      ({ 'tls.crt': cert, 'tls.key': key }) => (cert && key ? { cert, key } : []),
    )[0];
  }

  subscribe(listener: () => void): void {
    this.listeners.add(listener);
  }

  stop(): void {
    for (const informer of this.secrets) informer.stop();
  }

  private secret(name: string): Texts {
    return dataOf(this.secrets.map((informer) => informer.get(this.namespace, name)).find(Boolean));
  }
}
