// The two requests of Git's smart HTTP protocol that we make for ourselves.
const SERVICE = '# service=git-upload-pack';
const REF = /^([\da-f]{40,64}) ([^\0\n]+)/;
const LENGTH_BYTES = 4;
const [FLUSH, DELIMITER] = ['0000', '0001'];
const BANDS = { pack: 1, progress: 2 };

/** The refs of a smart HTTP server's first answer, as `git ls-remote` prints them. Undefined unless it is one, and whole. */
export function readAdvertisement(body: Buffer): string | undefined {
  const [service, separator, ...lines] = packetsOf(body).map((packet) => packet && packet.toString());
  if (service?.trim() !== SERVICE || separator !== null || lines.pop() !== null) return undefined;
  const refs = lines.map((line) => REF.exec(line ?? ''));
  if (refs.includes(null)) return undefined;
  // A repository with no refs has this line, to carry the server's capabilities.
  return refs.map((ref) => (ref?.[2] === 'capabilities^{}' ? '' : `${ref?.[1]}\t${ref?.[2]}\n`)).join('');
}

/** Asks, in version 2, for one commit without its history. The server leaves out what the `known` commits hold. */
export function packRequest(sha: string, known: string[]): string {
  const packet = (line: string): string =>
    `${(LENGTH_BYTES + line.length + 1).toString(16).padStart(LENGTH_BYTES, '0')}${line}\n`;
  const lines = [
    ...['thin-pack', 'ofs-delta', 'no-progress', `want ${sha}`, 'deepen 1'],
    ...known.map((each) => `shallow ${each}`),
    ...known.map((each) => `have ${each}`),
    'done',
  ];
  return packet('command=fetch') + DELIMITER + lines.map(packet).join('') + FLUSH;
}

/** The pack in the answer to that. Undefined unless it is there, and whole. */
export function readPack(body: Buffer): Buffer | undefined {
  const packets = packetsOf(body);
  const start = packets.findIndex((packet) => packet?.toString('latin1', 0, 10).trim() === 'packfile');
  if (start < 0 || packets.pop() !== null) return undefined;
  const parts: Buffer[] = [];
  for (const packet of packets.slice(start + 1)) {
    if (packet?.[0] === BANDS.pack) parts.push(packet.subarray(1));
    else if (packet?.[0] !== BANDS.progress) return undefined;
  }
  return Buffer.concat(parts);
}

/** Each begins with its length in hex. Null stands for a flush, and there are none if any is cut off. */
function packetsOf(body: Buffer): (Buffer | null)[] {
  const packets: (Buffer | null)[] = [];
  for (let at = 0; at < body.length;) {
    const length = Number(`0x${body.toString('latin1', at, at + LENGTH_BYTES)}`);
    const end = at + Math.max(length, LENGTH_BYTES);
    if (!(end <= body.length)) return [];
    packets.push(length === 0 ? null : body.subarray(at + LENGTH_BYTES, end));
    at = end;
  }
  return packets;
}
