import type { Assessment } from '../../../infra/cluster/apply/assess.js';
import type { Digest } from '../../../domain/documents.js';
import { type KubeObject, type ResourceRef, resourceKey } from '../../../domain/resource.js';

const FRESH_MS = 5_000;
/** Each holds three copies of an object. */
const MOST_DRY_RUNS = 256;

interface Subject {
  resource: ResourceRef;
  manifest?: Digest<KubeObject>;
}

export type CachedComparison = { live: null; assessment?: undefined } | { live: KubeObject; assessment: Assessment };

/**
 * What a comparison has just learned, for the sync that it sets off in the same drive. Using it is safe, since the
 * write is fenced with the version that was read, or may only create.
 */
export class ComparisonCache {
  private readonly absent = new Set<string>();
  private readonly dryRuns = new Map<string, CachedComparison & Pick<Subject, 'manifest'> & { atMs: number }>();

  /** `basis` is that of the comparison. */
  constructor(private readonly basis: string) {}

  keepAbsent(resource: ResourceRef): void {
    this.absent.add(resourceKey(resource));
  }

  keepDryRun({ resource, manifest }: Subject, live: KubeObject, assessment: Assessment): void {
    // Where there is nothing to write, no fence would notice a later change.
    if (assessment.outcome !== 'passed' || !assessment.write || this.dryRuns.size >= MOST_DRY_RUNS) return;
    this.dryRuns.set(resourceKey(resource), { live, assessment, manifest, atMs: performance.now() });
  }

  /** Each finding is given out once: whoever asks again has reason to doubt it. */
  take({ resource, manifest }: Subject, basis: string): CachedComparison | undefined {
    const key = resourceKey(resource);
    const dryRun = this.dryRuns.get(key);
    this.dryRuns.delete(key);
    if (this.absent.delete(key)) return { live: null };
    const isOfThisWrite = dryRun && dryRun.manifest === manifest && basis === this.basis;
    return isOfThisWrite && performance.now() - dryRun.atMs < FRESH_MS ? dryRun : undefined;
  }
}
