import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runOrThrow, temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';

export interface Certificate {
  /** PEM. Self-signed, so clients trust it as their CA. */
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
}

/** A new certificate for 127.0.0.1 and localhost. */
export async function loopbackCertificate(): Promise<Certificate> {
  const folder = temporaryFolder('tls');
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  await runOrThrow(toolPath('openssl'), [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '30', '-subj', '/CN=localhost'],
    ...['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1', '-keyout', keyFile, '-out', certFile],
  ]);
  return { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8'), certFile, keyFile };
}
