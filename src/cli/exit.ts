export const EXIT = {
  fine: 0,
  /** The thing asked about failed, or differs. */
  failed: 1,
  /** The command could not do its job. */
  trouble: 2,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export function exitCodeOf(isFine: boolean): ExitCode {
  return isFine ? EXIT.fine : EXIT.failed;
}
