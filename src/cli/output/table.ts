import stringWidth from 'string-width';
import { oneLine, paint, type Style, write } from './terminal.js';

export type Cell = string | number | null | undefined;
export type Columns<Row> = Record<string, (row: Row) => Cell>;

const GAP = 2;
const NARROWEST_LAST_COLUMN = 30;

const WORDS: Partial<Record<Style, string[]>> = {
  green: ['Synced', 'Healthy', 'Succeeded', 'created', 'configured', 'pruned', 'passed'],
  red: ['Failed', 'Error', 'Degraded', 'failed', 'blocker', 'DIFFERS'],
  yellow: ['OutOfSync', 'Missing', 'Unknown', 'Terminating', 'skipped', 'deferred', 'warning'],
  cyan: ['Running', 'Progressing', 'Suspended'],
};

/** Colours a text that begins with a word of state. The word always says it too. */
export function painted(text: string): string {
  const word = /^\w+/.exec(text)?.[0] ?? '';
  const style = (Object.keys(WORDS) as Style[]).find((name) => WORDS[name]?.includes(word));
  return paint(style, word) + text.slice(word.length);
}

function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

export function shorten(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const characters = [...text].slice(0, width - 1);
  while (widthOf(characters.join('')) >= width) characters.pop();
  return `${characters.join('')}…`;
}

/** A column that is empty in every row is left out. On a terminal, the last is cut to fit. */
export function printTable<Row>(rows: Row[], columns: Columns<Row>): void {
  const filled = Object.entries(columns)
    .map(([heading, cell]) => [heading, ...rows.map((row) => oneLine(String(cell(row) ?? '')))])
    .filter((cells) => cells.slice(1).some(Boolean));
  const widths = filled.map((cells) => cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), 1) + GAP);
  const taken = widths.slice(0, -1).reduce((sum, width) => sum + width, 0);
  const room = process.stdout.columns ? Math.max(process.stdout.columns - taken, NARROWEST_LAST_COLUMN) : Infinity;

  const lines = (filled[0] ?? []).map((_, line) => {
    const cells = filled.map((column, index) => {
      const cell = column[line] ?? '';
      if (index === filled.length - 1) return painted(shorten(cell, room));
      return painted(cell || '-') + ' '.repeat((widths[index] ?? 0) - widthOf(cell || '-'));
    });
    return `${paint(line === 0 ? 'bold' : undefined, cells.join('').trimEnd())}\n`;
  });
  write(lines.join(''));
}

/** Labelled values, one a line. Those that are empty are left out. */
export function printFields(fields: [label: string, value: Cell][]): void {
  const shown = fields.filter(([, value]) => value !== undefined && value !== null && value !== '');
  const width = Math.max(...shown.map(([label]) => label.length)) + 1 + GAP;
  for (const [label, value] of shown)
    write(`${paint('bold', `${label}:`.padEnd(width))}${painted(oneLine(String(value)))}\n`);
}
