import { print, type Style } from './terminal.js';

const STYLES: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'cyan' };

export function printDiffLines(lines: string[]): void {
  for (const line of lines) print(line, STYLES[line.charAt(0)]);
}

export function linesOf(text: string): string[] {
  return text === '' ? [] : text.replace(/\n$/, '').split('\n');
}
