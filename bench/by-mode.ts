import type { BenchOptions } from './options.js';
import { printTable, progress, spread } from './report.js';
import { MODES, Rig, type RigOptions } from './rig.js';

/** By label: a unit, and the values that were measured. */
export type Figures = Record<string, [unit: string, ...values: number[]]>;

/** Measures on fresh servers for each run and mode, once on PostgreSQL by default, and prints a column for each mode. */
export async function compareModes(
  title: string,
  options: BenchOptions & Pick<RigOptions, 'controllers'>,
  measure: (rig: Rig) => Promise<Figures>,
): Promise<void> {
  const { runs = 1, modes = ['postgres'] } = options;
  const results = new Map(modes.map((mode) => [mode, [] as Figures[]]));
  const units = new Map<string, string>();
  for (let run = 1; run <= runs; run++) {
    for (const [mode, measured] of results) {
      progress(`Run ${run} of ${runs}, ${mode}`);
      const figures = await Rig.use({ ...options, mode }, measure);
      measured.push(figures);
      for (const [label, [unit]] of Object.entries(figures)) units.set(label, unit);
    }
  }
  const valuesOf = (measured: Figures[], label: string) =>
    measured.flatMap((figures) => (figures[label]?.slice(1) ?? []) as number[]);
  printTable(title, [
    ['', ...[...results.keys()].map((mode) => MODES[mode])],
    ...[...units].map(([label, unit]) => [
      label,
      ...[...results.values()].map((all) => spread(valuesOf(all, label), unit)),
    ]),
  ]);
}
