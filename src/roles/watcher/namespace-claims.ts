import type { Context } from '../../domain/events/watching.js';
import { sameJson } from '../../lib/json.js';
import type { NamespaceMetadata } from '../../domain/spec/application.js';

export interface NamespaceClaim {
  /** The cluster and the namespace. */
  place: string;
  metadata: NamespaceMetadata;
}

const MOST_CONTESTED = 100;

/** Which application wants which labels and annotations on which namespace. */
export class NamespaceClaims {
  private readonly byApplication = new Map<string, NamespaceClaim>();
  private readonly byPlace = new Map<string, Map<string, NamespaceMetadata>>();

  /** Gives back the other applications for which this may change something. */
  set(application: string, claim: NamespaceClaim | null): string[] {
    const earlier = this.byApplication.get(application) ?? null;
    if (sameJson(earlier, claim)) return [];
    if (earlier) {
      this.byApplication.delete(application);
      this.byPlace.get(earlier.place)?.delete(application);
      if (this.byPlace.get(earlier.place)?.size === 0) this.byPlace.delete(earlier.place);
    }
    if (claim) {
      this.byApplication.set(application, claim);
      this.byPlace.set(
        claim.place,
        (this.byPlace.get(claim.place) ?? new Map<string, NamespaceMetadata>()).set(application, claim.metadata),
      );
    }
    const sharers = [earlier, claim].flatMap((one) => [...((one && this.byPlace.get(one.place)?.keys()) ?? [])]);
    return sharers.filter((other) => other !== application);
  }

  contested(application: string): Context['contestedKeys'] {
    const claim = this.byApplication.get(application);
    if (!claim) return [];
    const others = [...(this.byPlace.get(claim.place) ?? [])].sort(([a], [b]) => (a < b ? -1 : 1));
    return (['labels', 'annotations'] as const)
      .flatMap((field) =>
        Object.entries(claim.metadata[field] ?? {}).flatMap(([key, value]) => {
          const rival = others.find(
            ([, { [field]: wanted = {} }]) => Object.hasOwn(wanted, key) && wanted[key] !== value,
          );
          return rival ? { field, key, application: rival[0] } : [];
        }),
      )
      .slice(0, MOST_CONTESTED);
  }
}
