import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Daemon, freePort, temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';

export interface S3Server {
  bucket: string;
  /** The variables that lead a client to it. */
  env: Record<string, string>;
  /** Starts it again, on the same port with the same data. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

export async function startS3(): Promise<S3Server> {
  const folder = temporaryFolder('s3');
  const [bucket, user, password] = ['archive', 'synclog', randomBytes(12).toString('hex')];
  const address = `127.0.0.1:${await freePort()}`;
  // On a single drive, MinIO takes each folder for a bucket.
  mkdirSync(join(folder, 'data', bucket), { recursive: true });
  const offline = { MINIO_UPDATE: 'off', MINIO_BROWSER: 'off', MINIO_CALLHOME_ENABLE: 'off' };
  const server = new Daemon({
    command: toolPath('minio'),
    args: ['server', '--quiet', '--address', address, join(folder, 'data')],
    env: { HOME: folder, MINIO_ROOT_USER: user, MINIO_ROOT_PASSWORD: password, ...offline },
    logFile: join(folder, 'minio.log'),
    isReady: async () => (await fetch(`http://${address}/minio/health/cluster`)).ok,
  });
  await server.start();
  return {
    bucket,
    env: { AWS_ENDPOINT_URL_S3: `http://${address}`, AWS_ACCESS_KEY_ID: user, AWS_SECRET_ACCESS_KEY: password },
    start: () => server.start(),
    stop: () => server.kill(),
  };
}
