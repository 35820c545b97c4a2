import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { atMost } from '../../lib/at-most.js';
import { kindKey } from '../../domain/manifests.js';
import type { KubeObject } from '../../domain/resource.js';
import type { Cluster } from '../../infra/cluster/cluster.js';
import type { ApiResource } from '../../infra/cluster/discovery.js';

const SHARED_MS = 2_000;

export interface Listing {
  api: ApiResource;
  namespace: string;
  metadataOnly: boolean;
}

/** Lets all who look at a namespace within a moment share its lists. The objects must not be changed. */
@Injectable()
export class SharedLists {
  private readonly lists = new LRUCache<string, KubeObject[], Listing & { cluster: Cluster }>({
    ...atMost(5000),
    ttl: SHARED_MS,
    ttlAutopurge: true,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _stale, { context: { cluster, api, ...options } }) => {
      const objects: KubeObject[] = [];
      await cluster.forEach(api, options, (object) => {
        delete object.metadata.managedFields;
        // What is listed by its metadata may be a Secret, whose annotations can hold its values.
        if (options.metadataOnly) delete object.metadata.annotations;
        objects.push(object);
      });
      return objects;
    },
  });

  list(cluster: Cluster, listing: Listing): Promise<KubeObject[]> {
    const key = [cluster.info.server, kindKey(listing.api), listing.namespace, listing.metadataOnly].join(' ');
    return this.lists.forceFetch(key, { context: { cluster, ...listing } });
  }
}
