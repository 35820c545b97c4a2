import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { canonicalJson, type JsonObject } from '../../lib/json.js';
import type { Logger } from '../../lib/logger.js';
import { waitAtMost } from '../../lib/pause.js';

const STOP_PATIENCE_MS = 10_000;

/** Keeps one Dex running on the last configuration that it was given. */
export class DexProcess {
  private readonly queue = pLimit(1);
  private readonly folder = mkdtempSync(join(tmpdir(), 'synclog-dex-'));
  private running: { child: ChildProcess; text: string } | undefined;

  constructor(
    private readonly program: string,
    private readonly logger: Logger,
    /** Dex ended by itself, or did not start. */
    private readonly onFailure: (error: Error) => void,
  ) {}

  /** Dex keeps its keys and refresh tokens in memory, so it is restarted only for a real change. */
  configure(config: JsonObject | undefined): Promise<void> {
    const text = config && canonicalJson(config);
    return this.queue(async () => {
      if (text === this.running?.text) return;
      await this.end();
      if (text) this.start(text);
    });
  }

  async close(): Promise<void> {
    await this.configure(undefined);
    rmSync(this.folder, { recursive: true, force: true });
  }

  private start(text: string): void {
    const file = join(this.folder, 'config.yaml');
    writeFileSync(file, text, { mode: 0o600 });
    this.logger.info('Starting Dex');
    const child = spawn(this.program, ['serve', file], { stdio: ['ignore', 'inherit', 'inherit'] });
    const fail = (problem: string): void => {
      if (this.running?.child !== child) return;
      this.running = undefined;
      this.onFailure(new Error(problem));
    };
    child.once('error', ({ message }) => fail(`Cannot run Dex: ${message}`));
    child.once('exit', (code, signal) => fail(`Dex ended with ${signal ?? `exit code ${code}`}. Its output says why.`));
    this.running = { child, text };
  }

  private async end(): Promise<void> {
    const child = this.running?.child;
    this.running = undefined;
    if (!child) return;
    const exited = once(child, 'exit');
    child.kill('SIGTERM');
    await waitAtMost(STOP_PATIENCE_MS, exited);
    child.kill('SIGKILL');
  }
}
