import { ThreadCallError, WorkerThread } from '../../lib/worker-thread.js';

/** Of no password, at Argo CD's cost. */
const DECOY_HASH = `$2a$10$${'.'.repeat(53)}`;

export interface PasswordCheck {
  password: string;
  hash: string;
}

/** Checks bcrypt hashes off the main thread, since anyone can ask for that work. */
export class Passwords {
  private readonly thread = new WorkerThread<PasswordCheck, boolean>(new URL('./bcrypt.worker.js', import.meta.url), {
    timeoutMs: 30_000,
  });

  /** Takes as long without a hash as with one, so that the time tells nobody which accounts exist. */
  async matches(password: string, hash: string | undefined): Promise<boolean> {
    try {
      return (await this.thread.call({ password, hash: hash ?? DECOY_HASH })) && hash !== undefined;
    } catch (error) {
      // The hash is malformed.
      if (error instanceof ThreadCallError) return false;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.thread.close();
  }
}
