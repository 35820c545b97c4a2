import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from './cluster.js';
import type { Json } from './kube-api.js';
import { Daemon, freePort, temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';

/** What a container takes from its image. */
export interface Image {
  /** A folder with its file system. */
  root?: string;
  /** Bubblewrap's arguments for files of this machine that stand in for it. */
  mounts?: string[];
  entrypoint: string[];
  env: Record<string, string>;
  workingDir: string;
}

export interface Container {
  process: Daemon;
  url: string;
  /** The folder on this machine that holds a volume, by the volume's name. */
  volumes: Record<string, string>;
}

async function dataOf({ api }: Cluster, pod: Json, kind: string, name: string): Promise<Record<string, string>> {
  const { data = {} } = await api.get({ apiVersion: 'v1', kind, namespace: pod.metadata.namespace, name });
  const decode = (value: string): string => (kind === 'Secret' ? Buffer.from(value, 'base64').toString() : value);
  return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, decode(value)]));
}

async function environmentOf(cluster: Cluster, pod: Json): Promise<Record<string, string | undefined>> {
  const { hostname, port } = new URL(cluster.server);
  const found: Record<string, string | undefined> = {
    KUBERNETES_SERVICE_HOST: hostname,
    KUBERNETES_SERVICE_PORT: port,
  };
  const [{ envFrom, env }] = pod.spec.containers;
  for (const { secretRef, configMapRef } of envFrom) {
    Object.assign(
      found,
      await dataOf(cluster, pod, secretRef ? 'Secret' : 'ConfigMap', (secretRef ?? configMapRef).name),
    );
  }
  for (const { name, value, valueFrom } of env) {
    const reference = valueFrom?.secretKeyRef;
    found[name] = value ?? (await dataOf(cluster, pod, 'Secret', reference.name))[reference.key];
  }
  return found;
}

/** The one projected volume is the one that admission adds, with the pod's credentials. */
async function filesOf(cluster: Cluster, pod: Json, volume: Json): Promise<Record<string, string>> {
  if (volume.secret) return dataOf(cluster, pod, 'Secret', volume.secret.secretName);
  if (!volume.projected) return {};
  const { namespace } = pod.metadata;
  const token = await cluster.api.serviceAccountToken(namespace, pod.spec.serviceAccountName);
  return { token, namespace, 'ca.crt': cluster.ca };
}

/**
 * Runs a Pod's container under bubblewrap, with its arguments, variables, volumes, user and credentials, and waits for
 * its readiness probe. The network is this machine's, so the address to listen on is all that differs.
 */
export async function startContainer(cluster: Cluster, pod: Json, image: Image): Promise<Container> {
  const { securityContext, containers, volumes: podVolumes } = pod.spec;
  const [container] = containers;
  const folder = temporaryFolder('pod');
  const volumes: Record<string, string> = {};
  for (const volume of podVolumes) {
    const path = (volumes[volume.name] = join(folder, volume.name));
    mkdirSync(path);
    for (const [name, text] of Object.entries(await filesOf(cluster, pod, volume)))
      writeFileSync(join(path, name), text);
  }

  const port = String(await freePort());
  const url = `http://127.0.0.1:${port}`;
  const args = [
    ...['--unshare-user', '--unshare-pid', '--die-with-parent', '--cap-drop', 'ALL'],
    ...['--uid', String(securityContext.runAsUser), '--gid', String(securityContext.runAsGroup)],
    // As the default profiles of Docker and containerd do.
    ...(securityContext.seccompProfile.type === 'RuntimeDefault' ? ['--disable-userns'] : []),
    ...(image.root ? ['--bind', image.root, '/'] : []),
    // Runtimes cover parts of /proc, and the kernel then lets no sandbox inside mount one of its own.
    ...['--dev', '/dev', '--proc', '/proc', '--ro-bind', '/proc/sys', '/proc/sys'],
    ...container.volumeMounts.flatMap(({ name, mountPath, readOnly }: Json) => [
      readOnly ? '--ro-bind' : '--bind',
      volumes[name],
      // Debian's /var/run is an absolute link, which bubblewrap does not follow into the new root.
      image.root ? mountPath.replace(/^\/var\/run\//, '/run/') : mountPath,
    ]),
    // Last, since a checkout that stands in for an image may lie below /tmp.
    ...(image.mounts ?? []),
    ...(container.securityContext.readOnlyRootFilesystem ? ['--remount-ro', '/'] : []),
    ...['--chdir', image.workingDir, '--', ...image.entrypoint, ...container.args],
  ];
  const process = new Daemon({
    command: toolPath('bwrap'),
    args,
    env: { ...image.env, ...(await environmentOf(cluster, pod)), SYNCLOG_HOST: '127.0.0.1', SYNCLOG_PORT: port },
    logFile: join(folder, 'container.log'),
    async isReady() {
      const response = await fetch(url + container.readinessProbe.httpGet.path);
      if (!response.ok) throw new Error(await response.text());
    },
  });
  await process.start();
  return { process, url, volumes };
}
