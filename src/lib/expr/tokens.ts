export class ExprError extends Error {}

export interface Token {
  kind: 'number' | 'string' | 'name' | 'symbol' | 'end';
  text: string;
  offset: number;
}

const PATTERNS = {
  blank: /\s+|\/\/[^\n]*|\/\*[^]*?\*\//y,
  number: /0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?/y,
  string: /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/y,
  name: /[\p{L}_$][\p{L}\p{N}_$]*|#\w*/uy,
  symbol: /\?\.(?!\d)|\?\?|\.\.|\*\*|&&|\|\||[=!<>]=|[-+*/%^<>!?:;,.|=()[\]{}]/y,
};
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function tokenize(source: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = 0; offset < source.length;) {
    const { kind, text } = matchAt(source, offset);
    if (kind !== 'blank') tokens.push({ kind, text, offset });
    offset += text.length;
  }
  return tokens;
}

function matchAt(source: string, offset: number): { kind: keyof typeof PATTERNS; text: string } {
  for (const [kind, pattern] of Object.entries(PATTERNS)) {
    pattern.lastIndex = offset;
    const text = pattern.exec(source)?.[0];
    if (text) return { kind: kind as keyof typeof PATTERNS, text };
  }
  const character = source.charAt(offset);
  const problem = `"'\``.includes(character) ? 'a string that does not end' : `unexpected "${character}"`;
  throw new ExprError(`${problem} at character ${offset + 1}`);
}

export function unquote({ text, offset }: Token): string {
  const body = text.slice(1, -1);
  if (text.startsWith('`')) return body;
  return body.replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00[\da-fA-F]{6}|[0-3][0-7]{2}|.)/g, (whole, code: string) => {
    if (code.length > 1)
      return String.fromCodePoint(/^\d/.test(code) ? parseInt(code, 8) : parseInt(code.slice(1), 16));
    const meant = `\\"'\`?`.includes(code) ? code : ESCAPES[code];
    if (meant === undefined) throw new ExprError(`unknown escape ${whole} in the string at character ${offset + 1}`);
    return meant;
  });
}
