// What processes have used, from Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TICKS_PER_SECOND = 100;

interface ProcessEntry {
  pid: number;
  parent: number;
  name: string;
  /** Its own, and that of the children that it has waited for. */
  cpuSeconds: number;
}

function readProcFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return '';
    throw error;
  }
}

function allProcesses(): ProcessEntry[] {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const [, name, rest] = /\((.*)\) (.*)/s.exec(readProcFile(pid, 'stat')) ?? [];
    if (name === undefined || rest === undefined) return [];
    const fields = rest.split(' ').map(Number);
    const ticks = fields.slice(11, 15).reduce((sum, field) => sum + field);
    return [{ pid: Number(pid), parent: fields[1] ?? 0, name, cpuSeconds: ticks / TICKS_PER_SECOND }];
  });
}

/** The programs of that name that the benchmark started. The kernel keeps 15 characters of a name. */
export function startedHere(name: string): number[] {
  const matching = allProcesses().filter((entry) => entry.parent === process.pid && entry.name === name.slice(0, 15));
  return matching.map(({ pid }) => pid);
}

function withDescendants(pids: number[]): ProcessEntry[] {
  const all = allProcesses();
  const found = all.filter(({ pid }) => pids.includes(pid));
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found;
}

/** Since they started, with all their children, living or ended. */
export function cpuSeconds(pids: number[]): number {
  return withDescendants(pids).reduce((sum, entry) => sum + entry.cpuSeconds, 0);
}

/** Proportional set size, with all their children. */
export function pssMiB(pids: number[]): number {
  const kibOf = ({ pid }: ProcessEntry) => Number(/^Pss:\s+(\d+)/m.exec(readProcFile(pid, 'smaps_rollup'))?.[1] ?? 0);
  return withDescendants(pids).reduce((sum, entry) => sum + kibOf(entry), 0) / 1024;
}

/** Waits until they use under a fifth of a core for half a second, or for 20 seconds if they never do. */
export async function untilQuiet(pids: number[]): Promise<void> {
  for (let round = 0; round < 40; round++) {
    const before = cpuSeconds(pids);
    await sleep(500);
    if (cpuSeconds(pids) - before < 0.1) return;
  }
}
