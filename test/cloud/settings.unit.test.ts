// Nothing here makes a request.
import { describe, expect, it } from '@jest/globals';
import { TemplateBody } from '../../src/contract/connections.js';
import { awsService } from '../../src/infra/cloud/aws-api.js';
import { remoteFor } from '../../src/infra/sources/credentials.js';
import { Fetcher } from '../../src/infra/sources/fetcher.js';
import { generalFindings } from '../../src/services/doctor/general-findings.js';
import { repositoryData, shownSettings } from '../../src/services/manage/repository-data.js';
import { rsaKeys, useEnvironment } from './support.js';

useEnvironment({ PATH: '/nonexistent' });
const azure = { useAzureWorkloadIdentity: 'true' };
const app = { githubAppID: '7', githubAppPrivateKey: rsaKeys().pem };
const DEVOPS = 'https://dev.azure.com/acme/shop';
const ECR = 'oci://111122223333.dkr.ecr.xx-test-1.amazonaws.com/shop';

function remoteOf(url: string, own?: object, template?: object) {
  const [repositories = [], credentialTemplates = []] = [own, template].map((secret) => secret && [{ url, ...secret }]);
  return remoteFor(url, 'red', { repositories, credentialTemplates, knownHosts: '', certificates: {} });
}

describe("synclog's own identity", () => {
  const red = { project: 'red' };

  it.each<[string, object | undefined, object | undefined, string | undefined]>([
    [DEVOPS, { ...red, ...azure }, undefined, 'azureDevOps'],
    ['https://acme@dev.azure.com/acme/shop', undefined, azure, 'azureDevOps'],
    ['oci://acme.azurecr.io/shop', { ...red, ...azure }, undefined, 'acr'],
    [DEVOPS, { ...red, useAzureWorkloadIdentity: 'false' }, { ...azure, proxy: 'http://ours.invalid' }, 'azureDevOps'],
    [ECR, red, { username: 'AWS' }, 'ecr'],
    [ECR, { username: 'AWS', password: 'rotated' }, undefined, undefined],
    [ECR, undefined, undefined, undefined],
    [`${ECR.replace('/shop', '')}.invalid/shop`, { username: 'AWS' }, undefined, undefined],
  ])('is used only where a Secret asks for it: %#', (url, own, template, kind) => {
    expect(remoteOf(url, own, template).credentials.identity?.kind).toBe(kind);
  });

  it.each<[string, object | undefined, object | undefined, string]>([
    ['https://dev.azure.com.invalid/a', { ...red, ...azure }, undefined, 'only for hosts'],
    ['https://dev.azure.com@red.invalid/a', { ...red, ...azure }, undefined, 'only for hosts'],
    ['http://dev.azure.com/a', { ...red, ...azure }, undefined, 'only for hosts'],
    ['oci://red.invalid/a.azurecr.io', undefined, { ...red, ...azure }, 'only for hosts'],
    [DEVOPS, { ...red, ...azure, insecure: 'true' }, undefined, 'cannot set insecure'],
    [DEVOPS, { ...red, proxy: 'http://red.invalid' }, azure, 'cannot set proxy'],
    [DEVOPS, undefined, { ...red, ...azure, proxy: 'http://red.invalid' }, 'cannot set proxy'],
    [ECR, { ...red, insecureOCIForceHttp: 'true' }, { username: 'AWS' }, 'cannot set insecureOCIForceHttp'],
    [ECR, { ...red, username: 'AWS' }, undefined, 'needs a password'],
  ])("is not a project's to direct: %#", (url, own, template, problem) => {
    expect(() => remoteOf(url, own, template)).toThrow(problem);
  });

  it("is given to no plugin on a project's word", async () => {
    const fetcher = new Fetcher({} as any, {} as any);
    await expect(fetcher.signInForPlugin(remoteOf(DEVOPS, { ...red, ...azure }))).rejects.toThrow('provideGitCreds');
  });
});

it("keeps a template's password from a project's proxy that could read it", () => {
  const [own, template] = [{ project: 'red', proxy: 'http://red.invalid' }, { password: 'hunter2' }];
  const url = 'https://git.invalid/a/b';

  expect(remoteOf(url, own, template).credentials.password).toBe('hunter2');
  expect(remoteOf(url, { ...own, project: '', insecure: 'true' }, template).insecure).toBe(true);
  expect(() => remoteOf(url, { ...own, insecure: 'true' }, template)).toThrow('its own proxy');
  expect(() => remoteOf(url, own, { ...app, insecure: 'true' })).toThrow('its own proxy');
  expect(() => remoteOf('http://git.invalid/a/b', own, template)).toThrow('its own proxy');
});

it("keeps a template's key from an endpoint that a repository names", () => {
  const own = { githubAppEnterpriseBaseUrl: 'https://red.invalid' };
  expect(() => remoteOf('https://git.invalid/a/b', own, app)).toThrow(
    'githubAppEnterpriseBaseUrl must be that of the template',
  );
});

it("lets no project choose another installation of a template's App", () => {
  const own = { githubAppInstallationID: '2' };
  expect(remoteOf('https://git.invalid/a/b', own, app).credentials.identity).toMatchObject({
    app: { installation: '2' },
  });
  expect(() => remoteOf('https://git.invalid/a/b', { ...own, project: 'red' }, app)).toThrow('githubAppInstallationID');
});

it.each([
  ['sts', 'eu-west-1', {}, 'sts.eu-west-1.amazonaws.com'],
  ['sts', 'cn-north-1', {}, 'sts.cn-north-1.amazonaws.com.cn'],
  ['sts', 'us-east-1', { AWS_USE_FIPS_ENDPOINT: 'true' }, 'sts-fips.us-east-1.amazonaws.com'],
  ['ecr', 'eu-west-1', { AWS_ENDPOINT_URL_STS: 'https://sts.invalid' }, 'api.ecr.eu-west-1.amazonaws.com'],
] as const)('knows the endpoint of %s in %s', (name, region, env, host) => {
  expect(awsService(name, region, env).url.host).toBe(host);
});

describe('doctor', () => {
  function told(type: string, data: Record<string, string>) {
    const metadata = { name: 'it', labels: { 'argocd.argoproj.io/secret-type': type } };
    const encoded = Object.fromEntries(Object.entries(data).map(([key, value]) => [key, btoa(value)]));
    const secrets = [{ apiVersion: 'v1', kind: 'Secret', metadata, data: encoded }];
    const findings = generalFindings({ argoConfigMap: undefined, projects: [], secrets });
    return findings.map(({ severity, message }) => `${severity}: ${message.replace('Secret it: ', '')}`).join('\n');
  }
  const exec = (args: string[], env = {}) => ({ execProviderConfig: { command: 'argocd-k8s-auth', args, env } });

  it.each<[Record<string, string>, RegExp]>([
    [app, /^$/],
    [{ url: 'git@git.invalid:', sshPrivateKey: 'key' }, /^$/],
    [{ ...app, githubAppID: 'x' }, /^blocker: githubAppID must be a number$/],
    [{ ...app, url: 'https://', githubAppID: 'x' }, /^blocker: githubAppID must be a number$/],
    [{ ...app, url: 'git@git.invalid:acme' }, /^blocker: .* need an https/],
    [
      { ...app, githubAppEnterpriseBaseUrl: 'http://git.invalid' },
      /^blocker: githubAppEnterpriseBaseUrl must be an https/,
    ],
    [{ gcpServiceAccountKey: 'hunter2' }, /^blocker: gcpServiceAccountKey must be a JSON object$/],
    [{ gcpServiceAccountKey: '{"type":"external_account"}' }, /^blocker: gcpServiceAccountKey: type is/],
    [{ azureServicePrincipalClientId: 'a' }, /^blocker: azureServicePrincipalTenantId is missing$/],
    [{ ...azure, project: 'red' }, /^blocker: .*only for hosts of Azure/],
    [azure, /^warning: .*AZURE_FEDERATED_TOKEN_FILE is not set$/],
  ])("judges a template's keys: %#", (data, expected) => {
    expect(told('repo-creds', { url: 'https://git.invalid/', ...data })).toMatch(expected);
  });

  it.each<[object, RegExp]>([
    [{ awsAuthConfig: { clusterName: 'prod' } }, /^$/],
    [exec(['aws', '--cluster-name', 'prod'], { AWS_REGION: 'xx-test-1' }), /^$/],
    [exec(['aws']), /^blocker: .*need --cluster-name$/],
    [exec(['aws', '--cluster-name', 'prod', '--other']), /^blocker: .*may only be/],
    [exec(['oracle']), /^blocker: .*args must be/],
    [exec(['azure'], { AAD_LOGIN_METHOD: 'devicecode' }), /^blocker: .*AAD_LOGIN_METHOD must be/],
    [exec(['gcp'], { HTTPS_PROXY: 'hunter2' }), /^warning: .*does not read HTTPS_PROXY$/],
  ])("judges a cluster's config: %#", (config, expected) => {
    expect(told('cluster', { server: 'https://prod.invalid', config: JSON.stringify(config) })).toMatch(expected);
  });
});

it('stores the keys that the API is given, and shows none that is secret', () => {
  const secrets = { githubAppPrivateKey: 'a', gcpServiceAccountKey: 'b', azureServicePrincipalClientSecret: 'c' };
  const body = {
    url: DEVOPS,
    githubAppID: 7,
    githubAppInstallationID: '0',
    useAzureWorkloadIdentity: true,
    ...secrets,
  };
  const data = repositoryData(TemplateBody.parse(body));
  expect(data).toEqual({ url: DEVOPS, githubAppID: '7', ...azure, ...secrets });
  expect(shownSettings(data)).toEqual({ url: DEVOPS, type: 'git', githubAppID: 7, useAzureWorkloadIdentity: true });
});
