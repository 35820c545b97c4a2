import { type ReactNode, useState } from 'react';
import { call } from '../api/client.js';
import { about, useApi } from '../api/queries.js';
import type { Application } from '../api/types.js';
import { keyOf } from '../lib/text.js';
import { Loaded } from '../ui/states.js';
import { RequestDialog, type RequestOptions } from './request-dialog.js';
import { ResourcePicker } from './resource-picker.js';
import { textOf } from './spec.js';

export function SyncDialog({ application, onClose }: { application: Application; onClose: () => void }): ReactNode {
  const { metadata, spec } = application;
  // Its own key and no cache: what it offers to delete must come from a comparison made now.
  const diff = useApi('diff', { ...about(metadata), query: { ...about(metadata).query, revision: [] } }, { gcTime: 0 });
  const [leftOut, setLeftOut] = useState<ReadonlySet<string>>(new Set());
  const chosen = diff.data?.resources.filter(({ resource }) => !leftOut.has(keyOf(resource)));

  const send = (options: RequestOptions): Promise<Application> => {
    const resources = leftOut.size > 0 ? chosen?.map(({ resource }) => resource) : undefined;
    return call('sync', { ...about(metadata), body: { ...options, resources } });
  };
  return (
    <RequestDialog
      verb="Sync"
      name={metadata.name}
      preview={diff.data && chosen && { ...diff.data, resources: chosen }}
      noPreview={diff.error ? 'Not possible without a comparison.' : undefined}
      isIncomplete={leftOut.size > 0 && chosen?.length === 0}
      send={send}
      onClose={onClose}
    >
      <Loaded query={diff} what="what would change">
        {(data) => (
          <ResourcePicker
            diff={data}
            within={textOf(spec.destination?.namespace)}
            leftOut={leftOut}
            onChange={setLeftOut}
          />
        )}
      </Loaded>
    </RequestDialog>
  );
}
