/** The database gave no answer. If the statement was a write, it may or may not have been committed. */
export class DatabaseUnavailableError extends Error {
  override readonly name = 'DatabaseUnavailableError';
  // Every part meets it again and again during an outage, and where it did so tells an operator nothing.
  override readonly stack = undefined;
}

/** The database answered, and can store nothing just now. The write was not made. */
export class DatabaseNotWritableError extends DatabaseUnavailableError {
  constructor(
    description: string,
    readonly why: string,
  ) {
    super(`Cannot write to ${description}: ${why}`);
  }
}
