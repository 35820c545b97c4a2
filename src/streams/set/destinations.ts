import type { KubeObject } from '../../domain/resource.js';
import type { Destinations } from '../../domain/set/records.js';
import { Clusters } from '../../infra/cluster/clusters.js';

export function destinationsOf(projects: KubeObject[], clusters: Clusters): Destinations {
  return {
    projects: projects.map(({ metadata }) => metadata.name ?? '').sort(),
    clusters: clusters
      .all()
      .map(({ info: { name, server } }) => ({ name, server }))
      .sort((a, b) => (a.server < b.server ? -1 : 1)),
  };
}
