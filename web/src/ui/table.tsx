import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { Fragment, type ReactNode, useLayoutEffect, useRef, useState } from 'react';

/** Up to here every row is in the document, where the browser's own search finds it. */
const MOST_PLAIN_ROWS = 200;

/** What a row puts on its `tr`. */
export interface RowProps {
  ref?: (element: HTMLTableRowElement | null) => void;
  'data-index'?: number;
  'aria-rowindex'?: number;
}

interface Props<Item> {
  label: string;
  className: string;
  /** The heading of each column, by its class. */
  columns: Record<string, ReactNode>;
  items: Item[];
  keyOf: (item: Item) => string | number;
  children: (item: Item, row: RowProps) => ReactNode;
}

export function Table<Item>(props: Props<Item>): ReactNode {
  const { label, className, columns, items, keyOf, children } = props;
  const isLong = items.length > MOST_PLAIN_ROWS;
  return (
    <table className={`table ${className}`} aria-label={label} aria-rowcount={isLong ? items.length + 1 : undefined}>
      <thead>
        <tr>
          {Object.entries(columns).map(([name, heading]) => (
            <th key={name} className={name} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      {isLong ? (
        <VisibleRows {...props} />
      ) : (
        <tbody>
          {items.map((item) => (
            <Fragment key={keyOf(item)}>{children(item, {})}</Fragment>
          ))}
        </tbody>
      )}
    </table>
  );
}

function VisibleRows<Item>({ items, keyOf, children }: Props<Item>): ReactNode {
  const body = useRef<HTMLTableSectionElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => setTop(Math.round((body.current?.getBoundingClientRect().top ?? 0) + scrollY)));
  const virtualizer = useWindowVirtualizer({
    count: items.length,
    estimateSize: () => 52,
    overscan: 8,
    scrollMargin: top,
    useFlushSync: false,
  });
  const rows = virtualizer.getVirtualItems();
  const before = (rows[0]?.start ?? top) - top;
  const after = virtualizer.getTotalSize() - ((rows.at(-1)?.end ?? top) - top);
  return (
    <tbody ref={body}>
      <tr className="spacer" aria-hidden="true" style={{ height: before }} />
      {rows.map(({ index }) => {
        const item = items[index] as Item;
        const row = { ref: virtualizer.measureElement, 'data-index': index, 'aria-rowindex': index + 2 };
        return <Fragment key={keyOf(item)}>{children(item, row)}</Fragment>;
      })}
      <tr className="spacer" aria-hidden="true" style={{ height: after }} />
    </tbody>
  );
}
