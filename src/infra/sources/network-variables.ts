import { inheritedVariables } from './program.js';

const NAMES = [
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()]),
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'GIT_SSL_CAINFO', 'GIT_SSL_CAPATH'],
];

/** The proxies and certificate authorities of our environment, for every program that may download something. */
export function networkVariables(): Record<string, string> {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders } = process.env;
  // Git heeds only variables of its own.
  return {
    ...(file && { GIT_SSL_CAINFO: file }),
    ...(folders && { GIT_SSL_CAPATH: folders }),
    ...inheritedVariables(NAMES),
  };
}
