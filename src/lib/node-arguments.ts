import { fileURLToPath } from 'node:url';

/**
 * Node's arguments for running one of our files as a child process.
 * @param entry The compiled name, as in an import: `new URL('./parser-process.js', import.meta.url)`.
 */
export function nodeArguments(entry: URL): string[] {
  const file = fileURLToPath(entry);
  // Run from source, as in tests: a new process inherits no TypeScript loader.
  return import.meta.url.endsWith('.ts') ? ['--import', 'tsx', file.replace(/\.js$/, '.ts')] : [file];
}
