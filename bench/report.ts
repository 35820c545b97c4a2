import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';

export async function seconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function percentile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below = NaN, above = NaN] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

export const median = (values: number[]): number => percentile(values, 0.5);

/** Three digits that matter, and every digit before the point. */
export const figure = (value: number): string =>
  String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

/** The median, then the least and the most. */
export function spread(values: number[], unit: string): string {
  const [least, most] = [figure(Math.min(...values)), figure(Math.max(...values))];
  return (
    `${figure(median(values))}${/^\w/.test(unit) ? ' ' : ''}${unit}` + (least === most ? '' : ` (${least}–${most})`)
  );
}

export function against(value: number, target: number | undefined, unit: string): string {
  if (target === undefined) return `${figure(value)}${unit}`;
  return `${figure(value)}${unit}, ${value <= target ? 'meets' : '**misses**'} ${target}${unit}`;
}

/** Markdown, padded so that it also reads well in a terminal. The first row is the heading. */
export function printTable(title: string, rows: string[][]): void {
  const [heading = [], ...body] = rows;
  const widths = heading.map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) => `| ${widths.map((width, column) => (row[column] ?? '').padEnd(width)).join(' | ')} |`;
  const rule = widths.map((width) => '-'.repeat(width));
  console.log(`\n### ${title}\n\n${[heading, rule, ...body].map(line).join('\n')}`);
}

export function printMachine(): void {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`${hardware}, Node ${process.versions.node}, load average ${loadavg()[0]?.toFixed(1)} at the start.`);
}

/** On stderr, so that stdout is the report alone. */
export const progress = (message: string): void => console.error(message);
