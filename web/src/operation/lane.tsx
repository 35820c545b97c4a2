import type { ReactNode } from 'react';
import { classes } from '../lib/text.js';
import { formatDuration } from '../lib/time.js';
import type { TimeScale } from './scale.js';
import type { Mark } from './track.js';

export type Drawn = Omit<Mark, 'kind'> & { kind: Mark['kind'] | 'span' };

/** Where the slider stands. What comes after it is faded. */
export interface Playhead {
  position: number;
  ms: number;
  isAtEnd: boolean;
}

const NAMES: Record<Drawn['kind'], string> = {
  'dry-run': 'Dry-run',
  deferred: 'Dry-run deferred',
  write: 'Apply',
  delete: 'Delete',
  wait: 'Wait',
  span: 'In all',
};

const isPoint = ({ kind }: Pick<Drawn, 'kind'>): boolean => kind === 'dry-run' || kind === 'deferred';

function Shape({ mark, from, to }: { mark: Pick<Drawn, 'kind' | 'failed'>; from: string; to: string }): ReactNode {
  return (
    <>
      {!isPoint(mark) && <line className={mark.kind} x1={from} x2={to} y1="50%" y2="50%" />}
      <svg x={to} y="50%">
        {mark.failed ? (
          <>
            <circle className="failure" r="7.5" />
            <path className="failure-cross" d="M-2.6-2.6l5.2 5.2m0-5.2l-5.2 5.2" />
          </>
        ) : (
          isPoint(mark) && <path className={mark.kind} d="M0-5l5 5l-5 5l-5-5z" />
        )}
      </svg>
    </>
  );
}

export function Lane({ marks, scale, playhead }: { marks: Drawn[]; scale: TimeScale; playhead: Playhead }): ReactNode {
  const describe = (mark: Drawn): string =>
    `${mark.isChore ? 'Housekeeping' : NAMES[mark.kind]}${mark.failed ? ' failed' : ''}` +
    (isPoint(mark) ? '' : `, ${formatDuration((mark.toMs ?? scale.toMs) - mark.fromMs)}`);
  const layer = ({ failed, kind }: Drawn): number => (kind === 'wait' ? 0 : failed ? 2 : 1);
  return (
    <svg className="lane" role="img" aria-label={marks.map(describe).join('; ') || 'Nothing'}>
      {scale.ticks.map((tick) => (
        <line
          key={tick}
          className="grid"
          x1={scale.x(scale.fromMs + tick)}
          x2={scale.x(scale.fromMs + tick)}
          y2="100%"
        />
      ))}
      {marks
        .toSorted((a, b) => layer(a) - layer(b))
        .map((mark) => (
          <g
            key={mark.position}
            className={classes(mark.isChore && 'chore', mark.position > playhead.position && 'later')}
          >
            <title>{describe(mark)}</title>
            <Shape mark={mark} from={scale.x(mark.fromMs)} to={scale.x(mark.toMs)} />
          </g>
        ))}
      {!playhead.isAtEnd && <line className="playhead" x1={scale.x(playhead.ms)} x2={scale.x(playhead.ms)} y2="100%" />}
    </svg>
  );
}

export function Axis({ scale }: { scale: TimeScale }): ReactNode {
  return (
    <>
      <span className="unseen">Time</span>
      <svg className="lane axis" aria-hidden="true">
        {scale.ticks.map((tick) => (
          <text key={tick} x={scale.x(scale.fromMs + tick)} y="50%">
            {tick === 0 ? 0 : formatDuration(tick)}
          </text>
        ))}
      </svg>
    </>
  );
}

export function Legend(): ReactNode {
  const entries = (['dry-run', 'deferred', 'write', 'delete', 'wait'] as const).map((kind) => ({
    kind,
    failed: false,
  }));
  return (
    <ul className="legend" aria-label="Legend">
      {[...entries, { kind: 'dry-run' as const, failed: true }].map((mark, index) => (
        <li key={index}>
          <svg className="lane" aria-hidden="true">
            <Shape mark={mark} from="20%" to={isPoint(mark) ? '60%' : '80%'} />
          </svg>
          {mark.failed ? 'Failure' : NAMES[mark.kind]}
        </li>
      ))}
    </ul>
  );
}
