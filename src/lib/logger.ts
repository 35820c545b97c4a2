import { destination, type Logger, pino, stdTimeFunctions } from 'pino';

export type { Logger };

export const LOGGER = Symbol('logger');

/** One JSON object a line, on standard error. Of an error, only its name, message and stack are written: its other members may hold a request. */
export function createLogger(level: string): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: {
        err: (error: unknown) =>
          error instanceof Error ? { name: error.name, message: error.message, stack: error.stack } : String(error),
      },
    },
    destination({ fd: 2, sync: true }),
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
