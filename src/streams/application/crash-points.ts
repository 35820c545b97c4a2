import { existsSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

/** The moments around a write at which a crash leaves something different behind. */
export type CrashPoint =
  'before-intent' | 'after-intent' | 'before-effect' | 'after-effect' | 'before-outcome' | 'after-outcome';

const SIGNALS = ['SIGKILL', 'SIGSTOP'] as const;

export interface CrashPoints {
  isSet(point: CrashPoint): boolean;
  at(point: CrashPoint): void;
}

/**
 * Lets the fault tests stop a worker at an exact point. Without a folder it does nothing. With one, a file there named
 * `<point>.SIGKILL` or `<point>.SIGSTOP` makes the next worker to pass that point remove the file and signal itself.
 */
export function crashPointsFrom(folder: string | undefined): CrashPoints {
  return {
    isSet: (point) => !!folder && SIGNALS.some((signal) => existsSync(join(folder, `${point}.${signal}`))),
    at(point) {
      if (!folder) return;
      for (const signal of SIGNALS) {
        const file = join(folder, `${point}.${signal}`);
        if (!existsSync(file)) continue;
        unlinkSync(file);
        process.kill(process.pid, signal);
      }
    },
  };
}
