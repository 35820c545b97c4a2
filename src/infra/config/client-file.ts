import { homedir } from 'node:os';
import { join } from 'node:path';

/** How a server that made its own admin token tells the command line on the same machine. */
export interface ClientFile {
  server: string;
  token: string;
}

/** Its name in the data directory. */
export const CLIENT_FILE = 'client.json';

export function userClientFile(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'synclog', CLIENT_FILE);
}
