const SERVICE = '# service=git-upload-pack';
const REF = /^([\da-f]{40,64}) ([^\0\n]+)/;
const LENGTH_BYTES = 4;

/** The refs of a smart HTTP server's first answer, as `git ls-remote` prints them. Undefined unless it is one, and whole. */
export function readAdvertisement(body: Buffer): string | undefined {
  const [service, separator, ...lines] = packetsOf(body);
  if (service?.trim() !== SERVICE || separator !== null || lines.pop() !== null) return undefined;
  const refs = lines.map((line) => REF.exec(line ?? ''));
  if (refs.includes(null)) return undefined;
  // A repository with no refs has this line, to carry the server's capabilities.
  return refs.map((ref) => (ref?.[2] === 'capabilities^{}' ? '' : `${ref?.[1]}\t${ref?.[2]}\n`)).join('');
}

/** Each begins with its length in hex. Null stands for a flush, and there are none if any is cut off. */
function packetsOf(body: Buffer): (string | null)[] {
  const packets: (string | null)[] = [];
  for (let at = 0; at < body.length;) {
    const length = Number(`0x${body.toString('latin1', at, at + LENGTH_BYTES)}`);
    const end = at + Math.max(length, LENGTH_BYTES);
    if (!(end <= body.length)) return [];
    packets.push(length === 0 ? null : body.toString('utf8', at + LENGTH_BYTES, end));
    at = end;
  }
  return packets;
}
