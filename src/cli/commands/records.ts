import { applicationFilter } from '../client/application-name.js';
import { connect } from '../client/client.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { saveFile } from '../files.js';
import { count, present, toJson } from '../output/format.js';
import { note, print } from '../output/terminal.js';
import { readPeriod } from '../times.js';
import type { OutputFlags } from './applications.js';
import type { PlaceFlags } from './history.js';

export interface SaveFlags extends Omit<OutputFlags, 'output'> {
  out: string;
}

export interface ExportFlags extends SaveFlags, PlaceFlags {
  operation?: string;
  project?: string;
  hashes?: boolean;
}

export async function exportBundle(application: string | undefined, flags: ExportFlags): Promise<void> {
  const { operation, project, namespace, cluster, out } = flags;
  const hashes = flags.hashes === undefined ? undefined : (`${flags.hashes}` as const);
  if (out === '-' && process.stdout.isTTY)
    throw new Error('A bundle is not for a terminal: name a file, or use a pipe.');
  const query = {
    ...applicationFilter(application, flags),
    ...(await readPeriod(flags)),
    operation,
    project,
    namespace,
    cluster,
    hashes,
  };
  const client = await connect(flags);
  await saveFile(out, await client.open('exportBundle', { query }));
  if (out !== '-') print(`Wrote ${out}. Anyone can check it, offline, with: synclog verify --bundle ${out}`);
}

export async function checkpoint(flags: SaveFlags): Promise<void> {
  const client = await connect(flags);
  // The first one hashes the whole log.
  const statement = (await client.call('checkpoint', {}, { silenceMs: 0 })) as { position: number };
  if (flags.out === '-') return print(toJson(statement, 2));
  await saveFile(flags.out, [`${toJson(statement, 2)}\n`]);
  print(`Wrote ${flags.out}, which covers the log up to position ${statement.position}.`);
  note("Keep it where the database's administrators cannot change it.");
}

export async function publicKey(flags: SaveFlags): Promise<void> {
  const { keyId, ...key } = await (await connect(flags)).call('publicKey');
  const pem = (await import('../../infra/log/signing.js')).publicKeyFile(key);
  if (flags.out === '-') return print(pem.trimEnd());
  await saveFile(flags.out, [pem]);
  print(`Wrote the key ${keyId} to ${flags.out}.`);
}

export async function redact(digest: string, flags: OutputFlags & { reason: string }): Promise<void> {
  const body = { digest: /^[\da-f]{64}$/.test(digest) ? `sha256:${digest}` : digest, reason: flags.reason };
  const redaction = await (await connect(flags)).call('redact', { body });
  await present(flags.output, redaction, ({ position, derived = [] }) => {
    if (position === null) return print(`${body.digest} had been erased before.`);
    print(`Erased ${body.digest}. That is on record at position ${position}.`);
    for (const digest of derived) print(`Erased ${digest} too, which repeated its image names.`);
  });
}

export async function rotateKeys(flags: OutputFlags & { reason?: string }): Promise<ExitCode> {
  const rotation = await (
    await connect(flags)
  ).call('rotateKeys', { body: { reason: flags.reason } }, { silenceMs: 0 });
  await present(flags.output, rotation, ({ generation, position, keys, place, resumed, resealed }) => {
    if (resumed) print('Went on with a rotation that had not finished.');
    print(
      `Generation ${generation} of the keys is in use since position ${position}. Its signing key is ${keys.signing}.`,
    );
    print(`Sealed ${count(resealed.values, 'value')} and ${count(resealed.sessions, 'session')} again.`);
    if (resealed.unreadable > 0) print(`No key opens ${count(resealed.unreadable, 'other')}, left as found.`, 'red');
    note(
      `Back up ${place} now: earlier copies no longer open this log. Give auditors the output of \`synclog public-key\`.`,
    );
  });
  return exitCodeOf(rotation.resealed.unreadable === 0);
}
