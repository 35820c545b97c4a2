import { stringify } from 'csv-stringify/sync';
import type { HistoryEntry } from '../../contract/records.js';

type Cell = string | number | boolean | null | undefined;

const HISTORY_COLUMNS: Record<string, (entry: HistoryEntry) => Cell> = {
  id: ({ id }) => id,
  application: ({ application }) => application,
  revision: ({ revisions }) => revisions.join(' '),
  phase: ({ phase }) => phase,
  attempts: ({ attempts }) => attempts,
  actor: ({ actor }) => actor,
  startedAt: ({ startedAt }) => startedAt,
  finishedAt: ({ finishedAt }) => finishedAt,
  message: ({ message }) => message,
  author: ({ commit }) => commit?.author,
  subject: ({ commit }) => commit?.subject,
  project: ({ project }) => project,
  cluster: ({ cluster }) => cluster,
  origin: ({ origin }) => origin,
  trigger: ({ trigger }) => trigger,
  reason: ({ reason }) => reason,
  declaredBy: ({ declaredBy }) => declaredBy,
  overrides: ({ overrides }) => overrides.join(' '),
  dryRun: ({ dryRun }) => dryRun,
  created: ({ changed }) => changed.created,
  configured: ({ changed }) => changed.configured,
  pruned: ({ changed }) => changed.pruned,
  images: ({ images }) => images.join(' '),
  health: ({ health }) => health,
};

/** Spreadsheets skip white space before a formula, and take the full-width signs too. */
const FORMULA = /^[\t\r\n]|^[\s\p{Cc}]*[=+\-@＝＋－＠]/u;

/** RFC 4180 rows. Text that a spreadsheet would run gets a leading apostrophe. */
export function csv(rows: Cell[][]): string {
  return stringify(rows, {
    record_delimiter: 'windows',
    // Where the list separator is a semicolon or a tab, an unquoted one would start a new cell.
    quoted_match: /[;\t\r\n]/,
    cast: { boolean: String, string: (text) => (FORMULA.test(text) ? `'${text}` : text) },
  });
}

/** A long history is written page by page, with the header only on the first. */
export function historyCsv(entries: HistoryEntry[], { header } = { header: true }): string {
  const rows = entries.map((entry) => Object.values(HISTORY_COLUMNS).map((cell) => cell(entry)));
  return csv(header ? [Object.keys(HISTORY_COLUMNS), ...rows] : rows);
}
