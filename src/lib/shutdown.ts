/** Lets any part end the process. */
export class Shutdown {
  /** Resolves with the fault, or with nothing for a stop that was asked for. */
  readonly requested: Promise<Error | undefined>;
  private request: (error?: Error) => void = () => undefined;

  constructor() {
    this.requested = new Promise((resolve) => (this.request = resolve));
  }

  stop(): void {
    this.request();
  }

  /** For a fault that going on would make worse. */
  abort(error: Error): void {
    this.request(error);
  }
}
