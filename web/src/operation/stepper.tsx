import type { CSSProperties, ReactNode } from 'react';
import { Link } from 'react-router';
import { describeEvent } from '../../../src/domain/events/describe.js';
import type { Event } from '../api/types.js';
import { searchOf } from '../lib/paths.js';
import { formatCount } from '../lib/text.js';
import { EventType } from '../log/event-type.js';
import { Button } from '../ui/button.js';
import { Time } from '../ui/time.js';
import { gistOf } from './wording.js';

interface Props {
  operation: string;
  current: Event;
  index: number;
  count: number;
  onStep: (index: number) => void;
}

export function Stepper({ operation, current, index, count, onStep }: Props): ReactNode {
  const summary = gistOf(describeEvent(current));
  return (
    <div className="stepper">
      <div className="stepper-controls">
        <Button icon="left" label="Previous event" disabled={index === 0} onClick={() => onStep(index - 1)} />
        <Button icon="right" label="Next event" disabled={index === count - 1} onClick={() => onStep(index + 1)} />
        <input
          type="range"
          aria-label="Step through the events"
          aria-valuetext={`Event ${index + 1} of ${count}, ${current.type}: ${summary}`}
          max={count - 1}
          value={index}
          style={{ '--reached': `${(index / Math.max(count - 1, 1)) * 100}%` } as CSSProperties}
          onChange={(event) => onStep(event.target.valueAsNumber)}
        />
        <Link to={`/log${searchOf({ operation, event: current.position })}`} title="Open this event in the log">
          Event {formatCount(index + 1)} of {formatCount(count)}
        </Link>
      </div>
      <p className="stepper-event">
        <Time time={current.time} format="millisecond" />
        <EventType type={current.type} />
        <span title={summary}>{summary}</span>
      </p>
    </div>
  );
}
