import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { seconds } from './report.js';
import type { Rig } from './rig.js';

/** Asks for one application's syncs by HTTP, one at a time, and hears of their ends from the stream of events. */
export class ManualSyncs {
  private constructor(
    private readonly rig: Rig,
    private readonly name: string,
    private readonly lines: AsyncIterator<string>,
    private readonly stream: Readable,
  ) {}

  static async open(rig: Rig, name: string): Promise<ManualSyncs> {
    const query = `application=${name}&type=OperationSucceeded&type=OperationFailed`;
    const headers = { authorization: `Bearer ${rig.synclog.token}` };
    const response = await fetch(`${rig.synclog.url}/api/v1/stream/events?${query}`, { headers });
    if (!response.ok || !response.body) throw new Error(`No stream of events: ${await response.text()}`);
    const stream = Readable.fromWeb(response.body);
    return new ManualSyncs(rig, name, createInterface({ input: stream })[Symbol.asyncIterator](), stream);
  }

  /** The milliseconds from the request to the recorded success. */
  async sync(): Promise<number> {
    const elapsed = await seconds(async () => {
      await this.rig.ask('POST', `/api/v1/applications/${this.name}/sync`, {});
      await this.nextSuccess();
    });
    return elapsed * 1000;
  }

  close(): void {
    this.stream.destroy();
  }

  private async nextSuccess(): Promise<void> {
    for (;;) {
      const { done, value } = await this.lines.next();
      if (done) throw new Error('The stream of events has ended');
      if (!value.startsWith('data: ')) continue;
      if (JSON.parse(value.slice('data: '.length)).type === 'OperationSucceeded') return;
      throw new Error(`A sync of ${this.name} failed: ${value}`);
    }
  }
}
