import { dump } from 'js-yaml';
import { IdentityProvider } from '../identity-provider.js';
import type { Playground } from './playground.js';

const PEOPLE = {
  Priya: { email: 'priya@example.com', groups: ['platform'] },
  Devon: { email: 'devon@example.com', groups: ['developers'] },
};

const POLICY = `g, platform, role:admin
g, developers, role:developer
p, role:developer, applications, get, default/*, allow
p, role:developer, applications, sync, default/shop, allow
`;

/** Starts an identity provider with two people, and gives them different rights. */
export async function offerSignIn({ cluster, synclog: { url } }: Playground): Promise<void> {
  const provider = await IdentityProvider.start({ people: PEOPLE, urls: [url] });
  const configMaps = {
    'argocd-cm': { url, 'oidc.config': dump(provider.config) },
    'argocd-rbac-cm': { 'policy.csv': POLICY },
  };
  for (const [name, data] of Object.entries(configMaps))
    await cluster.api.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'argocd', name }, data });
}
