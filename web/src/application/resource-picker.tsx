import type { ReactNode } from 'react';
import type { Diff } from '../api/types.js';
import { keyOf } from '../lib/text.js';
import { Button } from '../ui/button.js';
import { Few } from '../ui/few.js';
import { Choice } from '../ui/fields.js';
import { ResourceName, Revisions } from '../ui/names.js';
import { ChangeTag, type ComparedResource, differs } from './change-tag.js';

interface Props {
  diff: Diff;
  within: string;
  leftOut: ReadonlySet<string>;
  onChange: (leftOut: ReadonlySet<string>) => void;
}

export function ResourcePicker({ diff: { revisions, resources }, within, leftOut, onChange }: Props): ReactNode {
  const choose = (wants: (item: ComparedResource) => boolean): void =>
    onChange(new Set(resources.filter((item) => !wants(item)).map(({ resource }) => keyOf(resource))));
  const isChosen = ({ resource }: ComparedResource): boolean => !leftOut.has(keyOf(resource));
  return (
    <div role="group" aria-label="Resources">
      <div className="picker-head">
        <span>
          Resources at <Revisions revisions={revisions} />
        </span>
        <Button kind="plain" onClick={() => choose(() => true)}>
          All
        </Button>
        <Button kind="plain" onClick={() => choose(differs)}>
          Out of sync
        </Button>
        <Button kind="plain" onClick={() => choose(() => false)}>
          None
        </Button>
      </div>
      <div className="picker">
        <Few items={resources.toSorted((a, b) => Number(differs(b)) - Number(differs(a)))} first={200}>
          {(shown) =>
            shown.map((item) => (
              <Choice
                key={keyOf(item.resource)}
                checked={isChosen(item)}
                onChange={(checked) => choose((other) => (other === item ? checked : isChosen(other)))}
              >
                <ResourceName resource={item.resource} within={within} /> <ChangeTag item={item} />
              </Choice>
            ))
          }
        </Few>
      </div>
      {leftOut.size > 0 && <p className="picker-note">A sync of chosen resources runs no hooks.</p>}
    </div>
  );
}
