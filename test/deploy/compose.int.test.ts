import { expect, it } from '@jest/globals';
import { repositoryRoot } from '../../dev/paths.js';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';

it('has a valid Compose file with PostgreSQL, Kafka and two workers, open on loopback only', async () => {
  const config = await runOrThrow(toolPath('docker-compose'), ['config', '--format=json'], { cwd: repositoryRoot });
  const { services } = JSON.parse(config);

  expect(Object.keys(services)).toEqual(['kafka', 'postgres', 'server', 'worker']);
  expect(services.server.command).toEqual(['serve', '--roles=api,watcher,relay']);
  expect(services.worker).toMatchObject({ command: ['serve', '--roles=worker'], deploy: { replicas: 2 } });
  expect(Object.values(services).flatMap((service: any) => service.ports ?? [])).toMatchObject([
    { host_ip: '127.0.0.1' },
  ]);
});
