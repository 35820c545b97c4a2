import type { BenchOptions } from '../options.js';

/** The script also runs by itself, and reads its own command line. */
export async function history({ events }: BenchOptions): Promise<void> {
  process.argv.splice(2, Infinity, ...(events ? [`--events=${events}`] : []));
  await import('../history.js');
}
