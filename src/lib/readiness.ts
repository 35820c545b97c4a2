/** Answers with what is wrong, or null. */
export type ReadinessCheck = () => Promise<string | null> | string | null;

/** What `/readyz` asks. Each role adds the checks for what it needs. */
export class Readiness {
  private readonly checks = new Map<string, ReadinessCheck>();

  add(name: string, check: ReadinessCheck): void {
    this.checks.set(name, check);
  }

  /** By the name of the check; empty when all is well. */
  async problems(): Promise<Record<string, string>> {
    const answers = await Promise.all([...this.checks].map(async ([name, check]) => [name, await check()] as const));
    return Object.fromEntries(answers.flatMap(([name, problem]) => (problem === null ? [] : [[name, problem]])));
  }
}
