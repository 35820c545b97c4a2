/** GitHub refuses a comment of more than 65,536 characters. */
const ROOM = 60_000;

/** Diffs for a comment on a pull request. Those that do not fit keep their headings. */
export function markdownDiffs(opening: string, diffs: { heading: string; message?: string; hunks: string }[]): string {
  let text = `${opening}\n`;
  for (const [index, { heading, message = '', hunks }] of diffs.entries()) {
    if (text.length + heading.length + 2 > ROOM) return `${text}\nAnd ${diffs.length - index} more.`;
    const blocks = fenced('', message) + fenced('diff', hunks);
    text += `\n${heading}\n${text.length + blocks.length > ROOM ? '\nThe diff is too long for a comment.\n' : blocks}`;
  }
  return text.trimEnd();
}

/** Longer than any run of backticks in the text, so that nothing in a manifest can end it. */
function fenceFor(text: string, shortest: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), shortest));
}

export function code(text: string): string {
  const line = text.replace(/\s+/g, ' ');
  const fence = fenceFor(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : fence + line + fence;
}

function fenced(language: string, text: string): string {
  const fence = fenceFor(text, 3);
  return text && `\n${fence}${language}\n${text.trimEnd()}\n${fence}\n`;
}
