import type { Capabilities, RenderRequest } from '../render-request.js';

/** What a source sets, and for the rest what the destination cluster has. */
export async function capabilitiesFor(request: RenderRequest, own: Partial<Capabilities> = {}): Promise<Capabilities> {
  const { kubeVersion, apiVersions } = own;
  if (kubeVersion && apiVersions?.length) return { kubeVersion, apiVersions };
  const cluster = await request.capabilities();
  return {
    // A vendor's suffix, as in v1.30.2-eks-1552ad0, makes a prerelease, which few charts' constraints let in.
    kubeVersion: kubeVersion || (/\d+\.\d+(?:\.\d+)?/.exec(cluster.kubeVersion)?.[0] ?? cluster.kubeVersion),
    apiVersions: apiVersions?.length ? apiVersions : cluster.apiVersions,
  };
}
