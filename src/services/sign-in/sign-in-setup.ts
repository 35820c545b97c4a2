import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import type { ProviderSettings } from '../../domain/sign-in/provider.js';
import type { SignInSettings } from '../../domain/sign-in/settings.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { SignInConfig } from '../../infra/config/sign-in-config.js';
import { ProviderRefusedError, ProviderUnavailableError } from '../../infra/oidc/errors.js';
import type { Provider } from '../../infra/oidc/provider.js';
import { fingerprint } from '../../lib/json.js';
import { LOGGER, messageOf } from '../../lib/logger.js';
import { withDeadline } from '../../lib/pause.js';
import { ApiError } from '../errors.js';

const PATIENCE_MS = 15_000;
/** Anyone can make us ask, so a provider that does not answer is left alone for this long. */
const AFTER_FAILURE_MS = 2_000;

/** The settings for signing in, and the identity provider that they name. */
@Injectable()
export class SignInSetup implements OnModuleDestroy {
  readonly config: SignInConfig;
  private isSynced = false;
  private discovered: { key: string; provider: Promise<Provider> } | undefined;

  constructor(
    config: ControlConfig,
    clusters: Clusters,
    @Inject(SERVE_OPTIONS) options: Pick<ServeOptions, 'scope' | 'rootPath' | 'dexServer'>,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    this.config = new SignInConfig(config, clusters.local, options.scope.controlNamespace, options, logger);
    void this.config.synced.then(() => (this.isSynced = true));
  }

  /** For those who cannot wait. */
  get known(): SignInSettings | undefined {
    return this.isSynced ? this.config.settings() : undefined;
  }

  async settings(): Promise<SignInSettings> {
    if (this.known) return this.known;
    await withDeadline(PATIENCE_MS, this.config.synced).catch(() => {
      throw new ApiError('unavailable', 'Kubernetes, which holds the settings for signing in, does not answer');
    });
    return this.config.settings();
  }

  /** Tells the provider's failures as the API's. */
  async withProvider<T>(use: (provider: Provider) => Promise<T>): Promise<T> {
    const { provider: settings } = await this.settings();
    if (!settings) throw new ApiError('precondition', 'argocd-cm has no oidc.config or dex.config that can be used');
    try {
      return await use(await this.discover(settings));
    } catch (error) {
      if (error instanceof ProviderRefusedError) throw new ApiError('unauthenticated', error.message);
      throw error instanceof ProviderUnavailableError ? new ApiError('unavailable', error.message) : error;
    }
  }

  onModuleDestroy(): void {
    this.config.stop();
  }

  private discover(settings: ProviderSettings): Promise<Provider> {
    const key = fingerprint(settings);
    if (this.discovered?.key === key) return this.discovered.provider;
    // Loaded on first use, to spare the memory of servers that have no provider.
    const provider = import('../../infra/oidc/provider.js').then((oidc) => oidc.Provider.discover(settings));
    const discovered = (this.discovered = { key, provider });
    provider.catch((error: unknown) => {
      this.logger.warn({ issuer: settings.issuer }, `${messageOf(error)}: ${messageOf((error as Error).cause)}`);
      setTimeout(() => this.discovered === discovered && (this.discovered = undefined), AFTER_FAILURE_MS).unref();
    });
    return provider;
  }
}
