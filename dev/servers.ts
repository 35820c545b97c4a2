// Keeps a control plane, PostgreSQL and Kafka running until it is ended. Meanwhile jest uses them and starts none.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { toolsDir } from './paths.js';
import { ServerSet, standingServers, standingServersFile } from './server-set.js';

const standing = standingServers();
if (standing) {
  console.error(`The servers are already running, under process ${standing.pid}.`);
  process.exit(1);
}

const servers = new ServerSet();
const [cluster, postgres, kafka] = await Promise.all([
  servers.address('cluster'),
  servers.address('postgres'),
  servers.address('kafka'),
]);
mkdirSync(toolsDir, { recursive: true });
writeFileSync(standingServersFile, JSON.stringify({ pid: process.pid, cluster, postgres, kafka }, null, 2), {
  mode: 0o600,
});
console.log(`Kubernetes  KUBECONFIG=${cluster.kubeconfig}
PostgreSQL  ${postgres.url}
Kafka       ${kafka.brokers.join(',')}
Ctrl-C, or ending process ${process.pid}, stops them.`);

const keepAlive = setInterval(() => undefined, 3_600_000);
await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
rmSync(standingServersFile, { force: true });
await servers.stop();
clearInterval(keepAlive);
