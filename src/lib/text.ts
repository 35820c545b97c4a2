const MESSAGE_LIMIT = 4000;

/** Makes foreign text fit for an event: bounded, and well-formed even where the cut falls inside a character. */
export function clip(text: string, limit = MESSAGE_LIMIT): string {
  return (text.length > limit ? `${text.slice(0, limit - 1)}…` : text).toWellFormed();
}

/** As `clip`, for a limit that counts the bytes of UTF-8. */
export function clipBytes(text: string, limit: number): string {
  const encoder = new TextEncoder();
  if (encoder.encode(text).length <= limit) return text.toWellFormed();
  const { read } = encoder.encodeInto(text, new Uint8Array(limit - encoder.encode('…').length));
  return `${text.slice(0, read)}…`.toWellFormed();
}

/** The first few of many, and how many more there are. */
export function listSome(items: string[], separator = '; ', most = 10): string {
  const more = items.length > most ? ` (and ${items.length - most} more)` : '';
  return clip(items.slice(0, most).join(separator)) + more;
}

/** As Go's `strconv.ParseBool` reads a flag, but in any case and with spaces around it. */
export function isTrue(text: string | undefined): boolean {
  return /^(?:true|t|1)$/i.test(text?.trim() ?? '');
}
