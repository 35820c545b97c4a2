import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice)/i;

const HEADING =
  'This folder holds code of these packages. The text of Apache-2.0 is also in the file LICENSE of synclog.';

/** A few packages have their licence as the last section of the README, and a few only name it. */
function noticesIn(folder) {
  const names = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? [entry.name] : []));
  const read = (name) => readFileSync(join(folder, name), 'utf8').trim();
  const notices = names.filter((name) => NOTICE_FILE.test(name)).map(read);
  if (notices.length > 0) return notices;
  return names
    .filter((name) => /^readme/i.test(name))
    .flatMap((name) => /^#* *licen[cs]e\b[^]*/im.exec(read(name)) ?? []);
}

function entryFor(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const notices = noticesIn(folder);
  if (!license && notices.length === 0) throw new Error(`${name} has no licence, so it cannot be bundled`);
  const title = [`${name} ${version}`, license?.type ?? license, author?.name ?? author].filter(Boolean).join(', ');
  return [`== ${title}`, ...notices].join('\n\n');
}

/** The licences and notices of the packages that these files are from. */
export function licenceList(files) {
  const folders = new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file)?.[0] ?? []));
  const entries = new Set([...folders].filter(existsSync).map(entryFor));
  return `${[HEADING, ...[...entries].sort()].join('\n\n\n')}\n`;
}
