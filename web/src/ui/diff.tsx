import { type ReactNode, useState } from 'react';
import type { ResourceRef } from '../api/types.js';
import { Few } from './few.js';
import { Icon } from './icon.js';
import { ResourceName } from './names.js';

interface Line {
  kind: 'hunk' | 'added' | 'removed' | 'same';
  number?: number;
  text: string;
}

function linesOf(diff: string): Line[] {
  let [before, after] = [0, 0];
  return diff
    .replace(/\n$/, '')
    .split('\n')
    .flatMap((text, index): Line | [] => {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (hunk) {
        [before, after] = [Number(hunk[1]), Number(hunk[2])];
        return index === 0 ? [] : { kind: 'hunk', text: '⋯' };
      }
      if (text.startsWith('-')) return { kind: 'removed', number: before++, text };
      if (text.startsWith('+')) return { kind: 'added', number: after++, text };
      before++;
      return { kind: 'same', number: after++, text };
    });
}

export function UnifiedDiff({ diff }: { diff: string }): ReactNode {
  return (
    <Few items={linesOf(diff)} first={400}>
      {(lines) => (
        <div className="diff">
          {lines.map(({ kind, number, text }, index) => (
            <div key={index} className={kind} data-line={number}>
              <span>
                <span className="sign">{text.slice(0, 1)}</span>
                {text.slice(1)}
              </span>
            </div>
          ))}
        </div>
      )}
    </Few>
  );
}

interface Props {
  resource: ResourceRef;
  tags: ReactNode;
  startsOpen: boolean;
  children: ReactNode;
}

export function ResourceDisclosure({ resource, tags, startsOpen, children }: Props): ReactNode {
  const [isOpen, setIsOpen] = useState(startsOpen);
  return (
    <details className="disclosure" open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="right" />
        <ResourceName resource={resource} />
        {tags}
      </summary>
      {isOpen && children}
    </details>
  );
}
