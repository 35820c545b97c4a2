/**
 * The database URL with `sslmode` meaning what it means to libpq. By itself, node-postgres checks the server's
 * certificate and name in every mode, and so refuses the `sslmode=require` URLs that managed databases hand out.
 */
export function withLibpqSslMode(url: string): string {
  const address = new URL(url);
  const query = address.searchParams;
  const mode = query.get('sslmode') ?? (query.has('ssl') ? undefined : process.env.PGSSLMODE);
  const checksLess = mode === 'require' || mode === 'prefer' || (mode === 'verify-ca' && query.has('sslrootcert'));
  if (!checksLess || query.has('uselibpqcompat')) return url;
  query.set('sslmode', mode);
  query.set('uselibpqcompat', 'true');
  return address.href;
}
