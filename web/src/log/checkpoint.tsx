import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { call } from '../api/client.js';
import { useApi } from '../api/queries.js';
import type { SignedCheckpoint, Verification } from '../api/types.js';
import { formatCount, plural } from '../lib/text.js';
import { useCaller } from '../shell/caller.js';
import { Button } from '../ui/button.js';
import { Notice, Problem } from '../ui/notice.js';
import { Loaded } from '../ui/states.js';
import { Time } from '../ui/time.js';

/** Verifying reads the whole log. Past this many events, opening the page is not reason enough. */
const MOST_EVENTS_UNASKED = 50_000;

export function Checkpoint(): ReactNode {
  const latest = useApi('checkpoint', {}, { gcTime: 0 });
  return (
    <section aria-label="Checkpoint" aria-live="polite">
      <Loaded query={latest} what="the checkpoint">
        {(checkpoint) => <Verdict checkpoint={checkpoint} renew={latest.refetch} />}
      </Loaded>
    </section>
  );
}

interface Props {
  checkpoint: SignedCheckpoint;
  renew: () => Promise<{ data?: SignedCheckpoint }>;
}

function Verdict({ checkpoint, renew }: Props): ReactNode {
  const { audit } = useCaller().can;
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ['verify'],
    queryFn: async () => call('verify', { body: { checkpoint: (await renew()).data ?? checkpoint } }),
    enabled: audit && checkpoint.position <= MOST_EVENTS_UNASKED,
    gcTime: 0,
  });
  const signed = (
    <>
      Signed at position {formatCount(checkpoint.position)}, <Time time={checkpoint.time} />.
    </>
  );
  const action = audit && (
    <Button busy={isFetching} onClick={() => void refetch()}>
      {data ? 'Verify again' : 'Verify'}
    </Button>
  );
  if (error) return <Problem error={error} action={action} />;
  if (isFetching || !data) {
    return (
      <Notice
        tone="quiet"
        title={isFetching ? 'Verifying the latest checkpoint…' : 'The latest checkpoint has not been verified here'}
        action={action}
      >
        {signed} {audit ? 'Verifying reads the whole log.' : 'Verifying takes the right to see the whole log.'}
      </Notice>
    );
  }
  return data.ok ? (
    <Notice tone="good" icon="shield" title="The latest checkpoint verifies" action={action}>
      {signed} {plural(data.events, 'event')} and {plural(data.blobs, 'blob')} match their hashes.
    </Notice>
  ) : (
    <Notice tone="bad" title="The log does not verify" action={action}>
      <Problems problems={data.problems} />
    </Notice>
  );
}

function Problems({ problems }: Pick<Verification, 'problems'>): ReactNode {
  return (
    <ul>
      {problems.map(({ position, message }, index) => (
        <li key={index}>
          {position !== null && `Position ${position}: `}
          {message}
        </li>
      ))}
    </ul>
  );
}
