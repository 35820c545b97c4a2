import { existsSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

/** The moments around a write at which a crash leaves something different behind. */
export type CrashPoint =
  'before-intent' | 'after-intent' | 'before-effect' | 'after-effect' | 'before-outcome' | 'after-outcome';

export interface CrashPoints {
  at(point: CrashPoint): void;
}

/**
 * Lets the fault tests stop a worker at an exact point. Without a folder it does nothing. With one, a file there named
 * `<point>.SIGKILL` or `<point>.SIGSTOP` makes the next worker to pass that point remove the file and signal itself.
 */
export function crashPointsFrom(folder: string | undefined): CrashPoints {
  return {
    at(point) {
      if (!folder) return;
      for (const signal of ['SIGKILL', 'SIGSTOP'] as const) {
        const file = join(folder, `${point}.${signal}`);
        if (!existsSync(file)) continue;
        unlinkSync(file);
        process.kill(process.pid, signal);
      }
    },
  };
}
