import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { writePrivately } from '../../lib/write-privately.js';

export interface Context {
  server: string;
  /** Absent after `logout`. */
  token?: string;
  /** PEM. */
  authorities?: string;
}

/** The servers that `synclog login` has signed in to, by name. */
export interface Contexts {
  current?: string;
  all: Map<string, Context>;
}

function contextsFile(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'synclog', 'contexts.json');
}

export function readContexts(env = process.env): Contexts {
  const path = contextsFile(env);
  if (!existsSync(path)) return { all: new Map() };
  const text = readFileSync(path, 'utf8');
  try {
    const { current, contexts } = JSON.parse(text) as { current?: string; contexts: Record<string, Context> };
    const all = new Map(Object.entries(contexts));
    if ([...all.values()].every(({ server }) => typeof server === 'string')) return { current, all };
  } catch {
    // The parser's message would quote a token.
  }
  throw new Error(`${path} is damaged. Delete it, and run \`synclog login\` again.`);
}

export function saveContexts({ current, all }: Contexts): Promise<void> {
  return writePrivately(
    contextsFile(process.env),
    `${JSON.stringify({ current, contexts: Object.fromEntries(all) }, null, 2)}\n`,
  );
}

export function contextNamed({ all }: Contexts, name: string): Context {
  const context = all.get(name);
  if (!context) throw new Error(`There is no context ${name}. \`synclog context\` lists those that there are.`);
  return context;
}
