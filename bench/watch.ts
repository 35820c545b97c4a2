import { EventEmitter, once } from 'node:events';
import type { ClientRequest, IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import type { Json, KubeCredentials } from '../dev/kube-api.js';

const PATIENCE_MS = 180_000;

/** The objects of one collection by name, kept current by a watch, so that waiting costs the server next to nothing. */
export class Watch {
  readonly objects = new Map<string, Json>();
  private readonly changes = new EventEmitter();
  private request?: ClientRequest;
  private closed = false;

  constructor(
    private readonly credentials: KubeCredentials,
    private readonly path: string,
  ) {
    this.open();
  }

  /** Waits until each of these objects has passed the test. It gives up when none has for three minutes. */
  until(names: string[], test: (object: Json) => boolean): Promise<void> {
    const pending = new Set(names);
    return new Promise((resolve, reject) => {
      const patience = setTimeout(() => {
        const [name = ''] = pending;
        const status = JSON.stringify(this.objects.get(name)?.status)?.slice(0, 2000);
        reject(new Error(`Still waiting for ${pending.size} of ${this.path}. The status of ${name}: ${status}`));
      }, PATIENCE_MS);
      const check = (name: string): void => {
        if (!pending.has(name) || !this.objects.has(name) || !test(this.objects.get(name))) return;
        pending.delete(name);
        patience.refresh();
        if (pending.size > 0) return;
        clearTimeout(patience);
        this.changes.off('change', check);
        resolve();
      };
      this.changes.on('change', check);
      names.forEach(check);
    });
  }

  close(): void {
    this.closed = true;
    this.request?.destroy();
  }

  /** The server drops a watch that falls behind. A new one begins with every object as it is now. */
  private open(): void {
    const { server, ca, token } = this.credentials;
    const headers = { authorization: `Bearer ${token}` };
    this.request = get(`${server}${this.path}?watch=true&resourceVersion=0`, { ca, headers, agent: false });
    this.read(this.request)
      .catch(() => undefined)
      .finally(() => setTimeout(() => this.closed || this.open(), 50));
  }

  private async read(request: ClientRequest): Promise<void> {
    request.on('error', () => undefined);
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line);
      if (type !== 'ADDED' && type !== 'MODIFIED') continue;
      this.objects.set(object.metadata.name, object);
      this.changes.emit('change', object.metadata.name);
    }
  }
}
