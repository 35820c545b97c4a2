export function isLoopback(hostname: string): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\]|::1)$/.test(hostname);
}
