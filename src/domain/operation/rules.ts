/**
 * The version of the rules that a new operation is decided under. `OperationStarted` records it. Raise it only if a
 * release has it already: docs/upgrading.md lists the releases. */
export const RULES_VERSION = 2;

/**
 * Every rule that version 1 did not have, with the version that brought it. The decider asks `follows` at the one
 * place where they differ, so an operation of any age goes on, and replays, as it began. Never remove an entry.
 */
const SINCE = {
  /** `OperationWaiting` says in codes what is waited for, and not only in a sentence. */
  waitsHaveCodes: 2,
  /** What a dry-run finds is recorded as `ResourceChecked`, and the decider judges it. Before, only the verdict was recorded. */
  checksAreJudged: 2,
  /** A refusal that an earlier step could cure is tried again at the resource's own turn. */
  refusalsAwaitCures: 2,
  /** Just before a prune, the branch is resolved again and the guards are judged on the spec as it then stands. */
  guardsHoldAtDelete: 2,
  /** Delete hooks follow their weights, and what a later step needs is deleted after that step. */
  deletesFollowNeeds: 2,
  /** A sync that would delete more than `synclog.dev/max-prune` applies the rest, and waits for approval. */
  prunesAreLimited: 2,
  /** A plan with namespace metadata names its operation, so that no later one gets a redacted copy, which lacks it. */
  metadataPlansAreUnshared: 2,
} satisfies Record<string, number>;

export type Rule = keyof typeof SINCE;

interface Versioned {
  started: { rules: number };
}

export function follows({ started }: Versioned, rule: Rule): boolean {
  return started.rules >= SINCE[rule];
}

/** Why this program cannot decide for the operation; null if it can. */
export function unknownRules({ started }: Versioned): string | null {
  return started.rules > RULES_VERSION
    ? `The operation began under version ${started.rules} of the rules, and this synclog knows them up to version ${RULES_VERSION}. Use a newer synclog`
    : null;
}
