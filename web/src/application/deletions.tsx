import type { ReactNode } from 'react';
import type { ResourceRef } from '../api/types.js';
import { keyOf, plural } from '../lib/text.js';
import { ResourceName } from '../ui/names.js';
import { Notice } from '../ui/notice.js';

export function Deletions({
  resources,
}: {
  resources: (Partial<ResourceRef> & Pick<ResourceRef, 'kind' | 'name'>)[];
}): ReactNode {
  return (
    <Notice tone="bad" icon="trash" title={`This deletes ${plural(resources.length, 'resource')}`}>
      <ul aria-label="To be deleted">
        {resources.map((resource) => (
          <li key={keyOf(resource)}>
            <ResourceName resource={resource} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}
