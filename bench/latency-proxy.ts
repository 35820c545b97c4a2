import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';

/** Stands for a distant server: all that the real one sends arrives later. TLS passes through untouched. */
export async function startLatencyProxy(server: string, latencyMs: number): Promise<{ url: string; stop(): void }> {
  const { hostname, port } = new URL(server);
  const proxy = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: hostname, port: Number(port), noDelay: true });
    client.pipe(upstream);
    client.on('error', () => undefined).on('close', () => upstream.destroy());
    // Timers of one length fire in the order in which they were set.
    upstream.on('data', (chunk) => setTimeout(() => client.write(chunk), latencyMs));
    upstream.on('error', () => undefined).on('close', () => setTimeout(() => client.end(), latencyMs));
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`, stop: () => proxy.close() };
}
