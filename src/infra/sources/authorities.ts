import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates } from 'node:tls';

/**
 * Node's certificate authorities with those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, which Helm and Kustomize would heed
 * if they did their own downloads. Undefined if neither is set. Like them, it passes over a path that does not exist.
 */
export function environmentAuthorities(): string[] | undefined {
  const { SSL_CERT_FILE: file = '', SSL_CERT_DIR: folders = '', NODE_EXTRA_CA_CERTS: extra = '' } = process.env;
  if (!file && !folders) return undefined;
  const listed = folders
    .split(delimiter)
    .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const files = [file, extra, ...listed].filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  return [...new Set([...rootCertificates, ...files.map((path) => readFileSync(path, 'utf8'))])];
}
