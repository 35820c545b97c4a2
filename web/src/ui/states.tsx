import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { isPassing } from '../api/client.js';
import { Button } from './button.js';
import { Icon } from './icon.js';
import { Problem } from './notice.js';

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <Icon name="running" />
      Loading {what}…
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  what: string;
  children: (data: Data) => ReactNode;
}

/** An old answer stays while the server is away, but not once the server has refused to give it again. */
export function Loaded<Data>({ query, what, children }: LoadedProps<Data>): ReactNode {
  const { data, error, isFetching, refetch } = query;
  if (data !== undefined && (!error || isPassing(error))) return children(data);
  if (!error) return <Loading what={what} />;
  const retry = (
    <Button busy={isFetching} onClick={() => void refetch()}>
      Try again
    </Button>
  );
  return <Problem error={error} action={retry} />;
}
