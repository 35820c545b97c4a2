/**
 * A source that cannot be resolved or rendered. The message goes into events, which can never be redacted, so it holds
 * only our own words and names: no text from a file or a tool, and no credential. What a tool said is in `output`.
 * Both are the same each time for the same cause, so that a repeated failure records nothing.
 */
export class SourceError extends Error {
  override readonly name = 'SourceError';

  constructor(
    message: string,
    readonly output?: string,
  ) {
    // File names are part of many messages, and an event takes only short, well-formed text.
    super(message.slice(0, 2000).toWellFormed());
  }
}
