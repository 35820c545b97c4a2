import { writeFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { readOidcConfig } from '../../src/domain/sign-in/provider.js';
import { ProviderUnavailableError } from '../../src/infra/oidc/errors.js';
import { Provider } from '../../src/infra/oidc/provider.js';
import { stateOf } from '../../src/services/sign-in/sessions.js';
import { fileWith, type Reply, standIn, useEnvironment } from './support.js';

const { publicKey, privateKey } = await generateKeyPair('RS256');
const json = (status: number, body: object): Reply => [status, body, { 'content-type': 'application/json' }];
const forms: Record<string, string>[] = [];

/** A refresh token is the name of its person, and so is an access token. */
const { url: issuer }: { url: string } = await standIn(async ({ url, form, headers, body }) => {
  if (url.pathname === '/keys') return json(200, { keys: [await exportJWK(publicKey)] });
  if (url.pathname === '/graph/me/getMemberGroups') {
    const isAllowed = headers.authorization === 'Bearer busy' && JSON.parse(body).securityEnabledOnly;
    return isAllowed ? json(200, { value: ['red', 'blue'] }) : json(403, {});
  }
  if (url.pathname !== '/token')
    return json(200, { issuer, jwks_uri: `${issuer}/keys`, token_endpoint: `${issuer}/token` });
  forms.push(form);
  const sub = form.refresh_token;
  const groups = sub === 'dana' ? { groups: ['red'] } : { _claim_names: { groups: 'src1' } };
  const idToken = new SignJWT({ iss: issuer, aud: form.client_id, sub, ...groups })
    .setIssuedAt()
    .setExpirationTime('1h');
  const id_token = await idToken.setProtectedHeader({ alg: 'RS256' }).sign(privateKey);
  return json(200, { id_token, access_token: sub, token_type: 'bearer' });
});

const tokenFile = fileWith('first');
useEnvironment({ AZURE_FEDERATED_TOKEN_FILE: tokenFile });
const azure = { useWorkloadIdentity: true, enableUserGroupOverageClaim: true, graphApiEndpoint: `${issuer}/graph/` };
const config = { issuer, clientID: 'page', cliClientID: 'cli', azure };
const provider = await Provider.discover(readOidcConfig({ 'oidc.config': JSON.stringify(config) }, {}, [])!);

it("proves the page's client with the pod's current token, and sends none for the command line's", async () => {
  await provider.refresh('page', 'dana');
  writeFileSync(tokenFile, 'second');
  await provider.refresh('page', 'dana');
  await provider.refresh('cli', 'dana');

  expect(forms.map((form) => [form.client_id, form.client_assertion])).toEqual([
    ['page', 'first'],
    ['page', 'second'],
    ['cli', undefined],
  ]);
  expect(forms[0].client_assertion_type).toBe('urn:ietf:params:oauth:client-assertion-type:jwt-bearer');
});

it('takes a missing token for an outage, which ends no session', async () => {
  delete process.env.AZURE_FEDERATED_TOKEN_FILE;
  await expect(provider.refresh('page', 'dana')).rejects.toThrow(ProviderUnavailableError);
});

it('asks Graph only for the groups that a token leaves out', async () => {
  const groupsOf = async (name: string) =>
    (await stateOf(provider, 'page', await provider.refresh('page', name))).groups;

  expect(await groupsOf('dana')).toBeUndefined();
  expect(await groupsOf('busy')).toEqual(['red', 'blue']);
  await expect(groupsOf('refused')).rejects.toThrow('User.Read');
});
