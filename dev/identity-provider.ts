import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { SignJWT } from 'jose';
import Provider, { type ClientMetadata } from 'oidc-provider';
import MemoryAdapter from 'oidc-provider/lib/adapters/memory_adapter.js';
import type { Certificate } from './certificate.js';
import type { Json } from './kube-api.js';
import { freePort } from './processes.js';

export interface ProviderOptions {
  /** Their claims, by the name on their button. */
  people: Record<string, { email: string; groups: string[] }>;
  /** The addresses of synclog. */
  urls: string[];
  idTokenSeconds?: number;
  /** Gives the groups at the user-info endpoint only. */
  hidesGroups?: boolean;
  certificate?: Certificate;
}

const page = (body: string): string =>
  `<!doctype html><html lang="en"><title>Identity provider</title><main>${body}</main>`;

/** An OpenID Connect provider on loopback, at which one signs in by choosing a name. */
export class IdentityProvider {
  readonly clientSecret = randomUUID();
  private key = this.newKey();
  private handle: RequestListener;
  private readonly server;

  private constructor(
    readonly issuer: string,
    readonly options: ProviderOptions,
  ) {
    const listener: RequestListener = (request, response) => this.handle(request, response);
    this.handle = this.build();
    this.server = options.certificate ? createTlsServer(options.certificate, listener) : createServer(listener);
  }

  static async start(options: ProviderOptions): Promise<IdentityProvider> {
    const port = await freePort();
    const provider = new IdentityProvider(`${options.certificate ? 'https' : 'http'}://127.0.0.1:${port}`, options);
    await once(provider.server.listen(port, '127.0.0.1'), 'listening');
    return provider;
  }

  /** For `oidc.config`. */
  get config(): Json {
    const rootCA = this.options.certificate?.cert;
    return {
      name: 'Example',
      issuer: this.issuer,
      clientID: 'page',
      clientSecret: this.clientSecret,
      cliClientID: 'cli',
      ...(rootCA && { rootCA }),
    };
  }

  /** An ID token such as a program could have got from it. */
  idToken(name: string, claims: Json = {}, key = this.key.privateKey): Promise<string> {
    const now = Math.floor(Date.now() / 1000);
    const usual = { iss: this.issuer, aud: 'cli', sub: `id-of-${name}`, iat: now, exp: now + 3600, jti: randomUUID() };
    return new SignJWT({ ...usual, ...this.options.people[name], ...claims })
      .setProtectedHeader({ alg: 'RS256', kid: this.key.kid })
      .sign(key);
  }

  rotateKey(): void {
    this.key = this.newKey();
    this.handle = this.build();
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private newKey() {
    return { kid: randomUUID(), ...generateKeyPairSync('rsa', { modulusLength: 2048 }) };
  }

  private build(): RequestListener {
    const { people, urls, idTokenSeconds = 3600, hidesGroups } = this.options;
    const grant_types = ['authorization_code', 'refresh_token'];
    const clients: ClientMetadata[] = [
      {
        client_id: 'page',
        client_secret: this.clientSecret,
        grant_types,
        redirect_uris: urls.map((url) => `${url}/auth/callback`),
      },
      {
        client_id: 'cli',
        application_type: 'native',
        token_endpoint_auth_method: 'none',
        grant_types: [...grant_types, 'urn:ietf:params:oauth:grant-type:device_code'],
        redirect_uris: ['http://localhost:8085/auth/callback'],
      },
    ];
    const withButton = (context: { body: unknown }, form: string, id: string): void => {
      context.body = page(`${form}<button form="${id}">Confirm</button>`);
    };
    const provider = new Provider(this.issuer, {
      clients,
      // Named, or it warns that this forgets everything.
      adapter: (kind: string) => new MemoryAdapter(kind),
      jwks: { keys: [{ ...this.key.privateKey.export({ format: 'jwk' }), kid: this.key.kid }] },
      cookies: { keys: [this.clientSecret] },
      claims: { email: ['email'], groups: ['groups'], profile: ['name'] },
      conformIdTokenClaims: false,
      issueRefreshToken: () => true,
      rotateRefreshToken: true,
      expiresWithSession: () => false,
      ttl: {
        IdToken: idTokenSeconds,
        ...Object.fromEntries(
          ['AccessToken', 'DeviceCode', 'Grant', 'Interaction', 'RefreshToken', 'Session'].map((kind) => [
            kind,
            86_400,
          ]),
        ),
      },
      // Its own pages load fonts from the internet.
      renderError: (context, { error }) => void (context.body = page(error)),
      features: {
        devInteractions: { enabled: false },
        rpInitiatedLogout: { enabled: false },
        deviceFlow: {
          enabled: true,
          userCodeInputSource: (context, form) => withButton(context, form, 'op.deviceInputForm'),
          userCodeConfirmSource: (context, form) => withButton(context, form, 'op.deviceConfirmForm'),
          successSource: (context) => void (context.body = page('<h1>Done</h1>')),
        },
      },
      findAccount(_, accountId) {
        const person = people[accountId.replace('id-of-', '')];
        const claims = (use: string) => ({
          sub: accountId,
          ...person,
          ...(hidesGroups && use === 'id_token' && { groups: undefined }),
        });
        return person && { accountId, claims };
      },
    });
    provider.use(async (context, next) => {
      // It forgets who signed in, so that one browser can be several people in turn.
      context.req.headers.cookie = context.req.headers.cookie?.replace(
        context.path === '/auth' ? /_session[^;]*/g : /^$/,
        '',
      );
      if (!context.path.startsWith('/interaction/')) return next();
      const { params } = await provider.interactionDetails(context.req, context.res);
      if (typeof context.query.as !== 'string') {
        const choices = Object.entries(people).map(
          ([name, { groups }]) => `<p><a href="?as=${name}">${name}</a> (${groups.join(', ')})`,
        );
        return void (context.body = page(`<h1>Who are you?</h1>${choices.join('')}`));
      }
      const accountId = `id-of-${context.query.as}`;
      const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
      grant.addOIDCScope(String(params.scope));
      const result = { login: { accountId, remember: false }, consent: { grantId: await grant.save() } };
      context.redirect(await provider.interactionResult(context.req, context.res, result));
    });
    return provider.callback();
  }
}
