import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Synclog } from '../synclog.js';
import { commandLine, heading, say, type Terminal } from './terminal.js';

function writeShellSetup({ connection, programs, folder, home }: Terminal): string {
  const lines = [
    ...Object.entries(connection).map(([name, value]) => `export ${name}=${commandLine([value])}`),
    ...Object.entries(programs).map(([name, words]) => `function ${name} { ${commandLine(words)} "$@"; }`),
    commandLine(['cd', folder]),
  ];
  const file = join(home, 'env');
  writeFileSync(file, `${lines.join('\n')}\n`, { mode: 0o600 });
  return file;
}

/** Tells a visitor how to get into a demo that stays up. */
export function invite(terminal: Terminal, { url, token }: Synclog, failure: string): void {
  const show = (...lines: string[]): void => console.log(`\n${lines.map((line) => `  ${line}\n`).join('')}`);
  heading('Your turn');
  say(
    'Open the web page. Sign in as Priya, who may do everything, or as Devon, who may',
    'look, and sync only the shop. The admin token works too:',
  );
  show(url, token);
  say('Or point another terminal (bash or zsh) at the demo and its Git repository:');
  show(commandLine(['source', writeShellSetup(terminal)]));
  say('Look around, sync an application with waves and hooks, and make a commit:');
  show(
    'synclog app list',
    `synclog explain ${failure} --full`,
    'kubectl apply -f examples/applications/shop.yaml',
    'synclog access who sync guestbook',
    'synclog app diff shop',
    'synclog app sync shop',
    'git rm -q examples/guestbook/service.yaml',
    "git commit -qm 'Drop the Service'",
    'synclog events guestbook --tail 5 --follow',
  );
  say('Ctrl-C here stops everything, and removes it.');
}
