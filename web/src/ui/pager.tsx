import type { ReactNode } from 'react';
import { useUrlState } from '../lib/url-state.js';
import { Button } from './button.js';

export function useCursor(): string | undefined {
  return useUrlState(['cursor'])[0].cursor || undefined;
}

/** For a list that has the newest first. */
export function Pager({ next }: { next: string | null }): ReactNode {
  const [{ cursor }, change] = useUrlState(['cursor']);
  if (!cursor && !next) return null;
  const turnTo = (to: string): void => {
    change({ cursor: to }, { push: true });
    scrollTo(0, 0);
  };
  return (
    <div className="pager">
      <Button disabled={!cursor} onClick={() => turnTo('')}>
        Newest
      </Button>
      <Button disabled={!next} onClick={() => turnTo(next ?? '')}>
        Older
      </Button>
    </div>
  );
}
