import { text } from 'node:stream/consumers';
import { expect, it } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { readOidcConfig } from '../../src/domain/sign-in/provider.js';
import { Provider } from '../../src/infra/oidc/provider.js';
import { serve } from '../sources/fixtures.js';

it.each([
  ['a body', 400, {}],
  ['a challenge', 401, { 'www-authenticate': 'Basic realm="id"' }],
])(
  'sends the secret in the form to a provider that offers Basic and refuses it with %s',
  async (_, status, headers) => {
    const { publicKey, privateKey } = await generateKeyPair('RS256');
    const ways: string[] = [];
    const answer = async (path: string | undefined, form: URLSearchParams): Promise<object | undefined> => {
      if (path === '/keys') return { keys: [await exportJWK(publicKey)] };
      if (path !== '/token')
        return {
          issuer,
          jwks_uri: `${issuer}/keys`,
          token_endpoint: `${issuer}/token`,
          token_endpoint_auth_methods_supported: ['client_secret_basic', 'client_secret_post'],
        };
      ways.push(form.has('client_secret') ? 'form' : 'header');
      if (form.get('client_secret') !== 'hush') return undefined;
      const idToken = new SignJWT({ iss: issuer, aud: 'page', sub: 'dana' }).setIssuedAt().setExpirationTime('1h');
      const id_token = await idToken.setProtectedHeader({ alg: 'RS256' }).sign(privateKey);
      return { id_token, access_token: 'a', token_type: 'bearer' };
    };
    const { url: issuer }: { url: string } = await serve((request, response) => {
      void text(request).then(async (form) => {
        const body = await answer(request.url, new URLSearchParams(form));
        response.writeHead(body ? 200 : status, { 'content-type': 'application/json', ...(!body && headers) });
        response.end(JSON.stringify(body ?? { error: 'invalid_client' }));
      });
    });
    const discover = (clientSecret: string) =>
      Provider.discover(
        readOidcConfig({ 'oidc.config': JSON.stringify({ issuer, clientID: 'page', clientSecret }) }, {}, [])!,
      );

    const provider = await discover('hush');
    for (const token of ['first', 'second']) expect((await provider.refresh('page', token)).claims.sub).toBe('dana');
    expect(ways).toEqual(['header', 'form', 'form']);
    await expect((await discover('wrong')).refresh('page', 'third')).rejects.toThrow('identity provider');
  },
);
