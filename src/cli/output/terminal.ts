import { styleText } from 'node:util';

/** Control characters, and those that reorder or break a line of text. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

const closing = new AbortController();

/** Fires when the reader has gone, as `head` does. A command that only lists can then stop; one that judges goes on. */
export const outputClosed = closing.signal;

export function watchOutput(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return closing.abort();
    process.stderr.write(`error: cannot write the output: ${error.message}\n`, () => process.exit(2));
  });
  process.stderr.on('error', () => undefined);
}

/** Shows what a terminal would act on as `\u001b`, which means the same inside a JSON string. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function oneLine(text: string): string {
  return printable(text.replace(/[\t\r\n]+/g, ' '));
}

/** For text that is already printable, and may be coloured. */
export function write(text: string): void {
  if (!outputClosed.aborted) process.stdout.write(text);
}

export type Style = 'green' | 'red' | 'yellow' | 'cyan' | 'bold' | 'dim';

export function paint(style: Style | undefined, text: string): string {
  const isColoured = process.stdout.isTTY && process.stdout.hasColors();
  return style && isColoured ? styleText(style, text) : text;
}

export function print(text = '', style?: Style): void {
  write(`${paint(style, printable(text))}\n`);
}

/** Goes to standard error, so that it never spoils output that a program reads. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}
