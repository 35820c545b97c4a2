import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cluster, type ClusterAddress, connectCluster, writeKubeconfig } from './cluster.js';
import { KubeApi, type KubeCredentials } from './kube-api.js';
import { Daemon, freePort, temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';

export interface ControlPlaneOptions {
  /** Whether to run the controller manager. True by default. */
  controllers?: boolean;
  /** Whether the API server keeps an audit log. True by default. */
  audit?: boolean;
  apiServerArgs?: string[];
  /** Fills etcd before the API server first starts. */
  restore?: (etcdUrl: string) => Promise<void>;
}

export interface ControlPlane extends Cluster {
  address: ClusterAddress;
  /** Kills the API server. Its data stays in etcd. */
  stopApiServer(): Promise<void>;
  /** Starts it again, on the same port with the same certificate. */
  startApiServer(): Promise<void>;
  stop(): Promise<void>;
}

const controllerUser = 'system:kube-controller-manager';
const servingCertificate = 'certs/apiserver.crt';

const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    { level: 'None', users: [controllerUser], verbs: ['get', 'list', 'watch'] },
    { level: 'Metadata' },
  ],
};

// The size is in megabytes: the log must stay one file.
const auditArgs = ['--audit-policy-file=audit-policy.json', '--audit-log-path=audit.log', '--audit-log-maxsize=100000'];

function writeServerFiles(folder: string): ClusterAddress['tokens'] & { controllers: string } {
  const token = randomUUID;
  const tokens = { admin: token(), synclog: token(), alice: token(), bob: token(), controllers: token() };
  const users = [
    `${tokens.admin},admin,admin,system:masters`,
    `${tokens.controllers},${controllerUser},controllers,system:masters`,
    `${tokens.synclog},synclog,synclog`,
    `${tokens.alice},alice,alice,developers`,
    `${tokens.bob},bob,bob,developers`,
  ];
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(folder, 'tokens.csv'), users.join('\n'));
  writeFileSync(join(folder, 'sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(join(folder, 'audit-policy.json'), JSON.stringify(auditPolicy));
  return tokens;
}

function etcdDaemon(folder: string, url: string, peerUrl: string): Daemon {
  return new Daemon({
    command: toolPath('etcd'),
    args: [
      '--data-dir=etcd',
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
    ],
    cwd: folder,
    // etcd 3.4 starts on Arm only when told to.
    env: process.arch === 'arm64' ? { ...process.env, ETCD_UNSUPPORTED_ARCH: 'arm64' } : process.env,
    logFile: join(folder, 'etcd.log'),
    isReady: async () => (await fetch(`${url}/health`)).ok,
  });
}

async function answers(credentials: KubeCredentials, path: string): Promise<boolean> {
  const api = new KubeApi(credentials);
  const response = await api.request('GET', path).finally(() => api.close());
  return response.status === 200;
}

function apiServerDaemon(folder: string, admin: () => KubeCredentials, args: string[]): Daemon {
  return new Daemon({
    command: toolPath('kube-apiserver'),
    args: [
      '--cert-dir=certs',
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      '--allow-privileged=true',
      '--service-cluster-ip-range=10.96.0.0/16',
      '--service-account-key-file=sa.key',
      '--service-account-signing-key-file=sa.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      ...args,
    ],
    cwd: folder,
    logFile: join(folder, 'kube-apiserver.log'),
    isReady: () => answers(admin(), '/readyz'),
  });
}

function controllerDaemon(folder: string, credentials: KubeCredentials): Daemon {
  return new Daemon({
    command: toolPath('kube-controller-manager'),
    args: [
      `--kubeconfig=${writeKubeconfig(join(folder, 'kubeconfig-controllers'), credentials)}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--service-account-private-key-file=sa.key',
      `--root-ca-file=${servingCertificate}`,
      '--flex-volume-plugin-dir=volume-plugins',
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ],
    cwd: folder,
    logFile: join(folder, 'kube-controller-manager.log'),
    isReady: () => answers(credentials, '/api/v1/namespaces/default/serviceaccounts/default'),
  });
}

// By a binding and not by system:masters, which would exempt synclog from the server's flow control.
const synclogBinding = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRoleBinding',
  metadata: { name: 'local-synclog-user' },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
  subjects: [{ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name: 'synclog' }],
};

/** A throwaway Kubernetes control plane on loopback. It has no nodes: see kubelet.ts. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const folder = temporaryFolder('cluster');
  const { controllers: controllerToken, ...tokens } = writeServerFiles(folder);
  const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  // The API server writes its certificate as it starts.
  const credentials = (token = tokens.admin): KubeCredentials => ({
    server: `https://127.0.0.1:${port}`,
    token,
    ca: readFileSync(join(folder, servingCertificate), 'utf8'),
  });

  const etcd = etcdDaemon(folder, etcdUrl, `http://127.0.0.1:${peerPort}`);
  const apiServerArgs = [
    `--etcd-servers=${etcdUrl}`,
    `--secure-port=${port}`,
    ...(options.audit === false ? [] : auditArgs),
    ...(options.apiServerArgs ?? []),
  ];
  const apiServer = apiServerDaemon(folder, credentials, apiServerArgs);
  await etcd.start();
  await options.restore?.(etcdUrl);
  await apiServer.start();
  const controllers =
    options.controllers === false ? undefined : controllerDaemon(folder, credentials(controllerToken));

  const address: ClusterAddress = {
    ...credentials(),
    tokens,
    kubeconfig: writeKubeconfig(join(folder, 'kubeconfig'), credentials()),
    synclogKubeconfig: writeKubeconfig(join(folder, 'kubeconfig-synclog'), credentials(tokens.synclog)),
    auditLog: join(folder, 'audit.log'),
    etcdUrl,
  };
  const cluster = connectCluster(address);
  await cluster.api.create(synclogBinding);
  await controllers?.start();

  return {
    ...cluster,
    address,
    async stopApiServer() {
      await apiServer.kill();
      cluster.api.close();
    },
    startApiServer: () => apiServer.start(),
    async stop() {
      cluster.api.close();
      await Promise.all([controllers?.kill(), apiServer.kill(), etcd.kill()]);
    },
  };
}
