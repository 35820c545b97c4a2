import { execFileSync } from 'node:child_process';
import { type Image, startContainer } from '../container.js';
import { startControlPlane } from '../control-plane.js';
import { gitEnvironment } from '../git-repository.js';
import { type GitRepository, type GitServer, startGitServer } from '../git-server.js';
import { HelmRelease } from '../helm-release.js';
import type { KubeApi } from '../kube-api.js';
import { SAMPLES, syncSample } from '../samples.js';
import { startSigners } from '../signers.js';
import { pathWithTools, toolPath } from '../tools.js';

const namespace = 'synclog';

/** A repository over HTTPS with one file in LFS, and a project that asks for its commits to be signed. */
async function signedRepository(api: KubeApi, git: GitServer): Promise<GitRepository> {
  const repository = git.createRepository();
  const env = { ...gitEnvironment(), PATH: pathWithTools() };
  const pointer = execFileSync(toolPath('git-lfs'), ['clean'], {
    cwd: repository.dir,
    env,
    input: SAMPLES['plain/map.json'],
  });
  const signers = startSigners();
  try {
    const signer = signers.signer('release');
    signer.commit(repository, { ...SAMPLES, 'plain/map.json': pointer });
    for (const [name, data] of Object.entries({
      'argocd-gpg-keys-cm': { [signer.id]: signer.publicKey() },
      'argocd-tls-certs-cm': { [new URL(git.url).hostname]: git.ca },
    })) {
      await api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name }, data });
    }
    await api.create({
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { namespace, name: 'signed' },
      spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace }], signatureKeys: [{ keyID: signer.id }] },
    });
  } finally {
    signers.stop();
  }
  await api.create({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace, name: 'repository', labels: { 'argocd.argoproj.io/secret-type': 'repository' } },
    stringData: { url: repository.url, enableLfs: 'true' },
  });
  return repository;
}

/** Installs the chart on a throwaway cluster, and has its pod sync with every tool, in the sandbox. */
export async function syncFrom(image: Image): Promise<void> {
  const [cluster, git] = await Promise.all([startControlPlane(), startGitServer({ tls: true })]);
  try {
    const release = new HelmRelease(cluster, namespace);
    await release.createNamespace();
    await release.install({ sandbox: { mode: 'required', seccompProfile: 'synclog.json' } });
    const repository = await signedRepository(cluster.api, git);
    const pod = await startContainer(cluster, await release.pod('embedded'), image);
    try {
      for (const name of ['helm', 'kustomize', 'jsonnet', 'plain']) {
        await syncSample(cluster.api, namespace, repository, name, 'signed');
        console.log(`Synced the sample ${name}`);
      }
      const page = await (await fetch(pod.url)).text();
      if (!page.includes('<script')) throw new Error(`The web page is not served: ${page}`);
    } catch (error) {
      console.error(pod.process.output());
      throw error;
    } finally {
      await pod.process.kill();
    }
  } finally {
    await Promise.all([cluster.stop(), git.stop()]);
  }
}
