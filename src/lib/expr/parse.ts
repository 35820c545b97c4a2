import { PREDICATE_FUNCTIONS } from './predicates.js';
import { ExprError, type Token, tokenize, unquote } from './tokens.js';

export type Node =
  | { type: 'literal'; value: unknown }
  | { type: 'name'; name: string }
  | { type: 'unary'; operator: string; operand: Node }
  | { type: 'binary'; operator: string; left: Node; right: Node }
  | { type: 'conditional'; test: Node; then: Node; otherwise: Node }
  | { type: 'member'; object: Node; key: Node; optional: boolean }
  | { type: 'slice'; object: Node; from?: Node; to?: Node }
  | { type: 'call'; callee: Node; args: Node[] }
  /** Where a `?.` that met nil skips to. */
  | { type: 'chain'; body: Node }
  | { type: 'predicate'; body: Node }
  | { type: 'array'; items: Node[] }
  | { type: 'map'; entries: [Node, Node][] }
  | { type: 'let'; name: string; value: Node; body: Node };

const MOST_DEPTH = 100;
const NEGATABLE = ['in', 'matches', 'contains', 'startsWith', 'endsWith'];
const ORDERINGS = ['<', '>', '<=', '>='];
const BINDING = new Map(
  Object.entries({
    10: ['or', '||'],
    15: ['and', '&&'],
    20: ['==', '!=', ...ORDERINGS, ...NEGATABLE],
    25: ['..'],
    30: ['+', '-'],
    60: ['*', '/', '%'],
    100: ['**', '^'],
    500: ['??'],
  }).flatMap(([power, operators]) => operators.map((operator) => [operator, Number(power)] as const)),
);
const UNARY_BINDING = new Map(Object.entries({ not: 50, '!': 50, '-': 90, '+': 90 }));
const CONSTANTS = new Map<string, unknown>(Object.entries({ true: true, false: false, nil: null }));

const literal = (value: unknown): Node => ({ type: 'literal', value });

export function parse(source: string): Node {
  const parser = new Parser(tokenize(source), source.length);
  const node = parser.expression();
  parser.expect('');
  return node;
}

class Parser {
  private index = 0;
  private depth = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly length: number,
  ) {}

  expression(): Node {
    if (this.accept('let')) {
      const name = this.name();
      this.expect('=');
      const value = this.nested(() => this.expression());
      this.expect(';');
      return { type: 'let', name, value, body: this.nested(() => this.expression()) };
    }
    let test = this.binary(0);
    while (this.accept('|')) test = this.call({ type: 'name', name: this.name() }, [test]);
    if (!this.accept('?')) return test;
    const then = this.peek().text === ':' ? test : this.nested(() => this.expression());
    this.expect(':');
    return { type: 'conditional', test, then, otherwise: this.nested(() => this.expression()) };
  }

  expect(text: string): void {
    if (!this.accept(text)) this.fail();
  }

  private binary(least: number): Node {
    let left = this.nested(() => this.unary());
    let compared: Node | undefined;
    for (;;) {
      const negated = this.peek().text === 'not' && NEGATABLE.includes(this.peek(1).text);
      const operator = this.peek(negated ? 1 : 0).text;
      const power = BINDING.get(operator);
      if (power === undefined || power < least) return left;
      this.index += negated ? 2 : 1;
      const right = this.nested(() => this.binary(operator === '**' || operator === '^' ? power : power + 1));
      const isOrdering = ORDERINGS.includes(operator);
      // `a < b < c` means `a < b and b < c`.
      left =
        isOrdering && compared
          ? { type: 'binary', operator: 'and', left, right: { type: 'binary', operator, left: compared, right } }
          : { type: 'binary', operator, left, right };
      compared = isOrdering ? right : undefined;
      if (negated) left = { type: 'unary', operator: 'not', operand: left };
    }
  }

  private unary(): Node {
    const operator = this.peek().text;
    const power = UNARY_BINDING.get(operator);
    if (power === undefined) return this.postfix(this.primary());
    this.index++;
    return { type: 'unary', operator, operand: this.binary(power) };
  }

  private primary(): Node {
    const token = this.peek();
    // In a predicate, `.name` is short for `#.name`.
    if (token.text === '.') return { type: 'name', name: '#' };
    if (this.accept('if')) return this.branches();
    if (this.accept('[')) return { type: 'array', items: this.list(']', () => this.expression()) };
    if (this.accept('{')) return { type: 'map', entries: this.list('}', () => this.entry()) };
    if (this.accept('(')) return this.closedBy(')');
    if (token.kind === 'symbol' || token.kind === 'end' || BINDING.has(token.text)) this.fail();
    this.index++;
    if (token.kind === 'number') return literal(Number(token.text.replaceAll('_', '')));
    if (token.kind === 'string') return literal(unquote(token));
    return CONSTANTS.has(token.text) ? literal(CONSTANTS.get(token.text)) : { type: 'name', name: token.text };
  }

  private postfix(start: Node): Node {
    let node = start;
    let isChain = false;
    for (;;) {
      const optional = this.accept('?.');
      isChain ||= optional;
      if (this.accept('[')) node = this.subscript(node, optional);
      else if (optional || this.accept('.'))
        node = { type: 'member', object: node, key: literal(this.name()), optional };
      else if (this.peek().text === '(') node = this.call(node, []);
      else return isChain ? { type: 'chain', body: node } : node;
    }
  }

  private subscript(object: Node, optional: boolean): Node {
    const from = this.peek().text === ':' ? undefined : this.expression();
    if (from && this.accept(']')) return { type: 'member', object, key: from, optional };
    this.expect(':');
    return { type: 'slice', object, from, to: this.accept(']') ? undefined : this.closedBy(']') };
  }

  private call(callee: Node, piped: Node[]): Node {
    const takesPredicate = callee.type === 'name' && Object.hasOwn(PREDICATE_FUNCTIONS, callee.name);
    this.expect('(');
    const written = this.list(')', (index): Node => {
      if (!takesPredicate || index + piped.length !== 1) return this.expression();
      return { type: 'predicate', body: this.accept('{') ? this.closedBy('}') : this.expression() };
    });
    return { type: 'call', callee, args: [...piped, ...written] };
  }

  private branches(): Node {
    const block = (): Node => {
      this.expect('{');
      return this.closedBy('}');
    };
    const [test, then] = [this.expression(), block()];
    this.expect('else');
    const otherwise = this.accept('if') ? this.nested(() => this.branches()) : block();
    return { type: 'conditional', test, then, otherwise };
  }

  private entry(): [Node, Node] {
    const key = this.peek().kind === 'name' ? literal(this.name()) : this.primary();
    this.expect(':');
    return [key, this.expression()];
  }

  private list<T>(closing: string, item: (index: number) => T): T[] {
    const items: T[] = [];
    while (!this.accept(closing)) {
      items.push(item(items.length));
      if (this.peek().text !== closing) this.expect(',');
    }
    return items;
  }

  private closedBy(closing: string): Node {
    const node = this.expression();
    this.expect(closing);
    return node;
  }

  private nested(read: () => Node): Node {
    if (++this.depth > MOST_DEPTH) throw new ExprError(`nested deeper than the limit of ${MOST_DEPTH}`);
    const node = read();
    this.depth--;
    return node;
  }

  private name(): string {
    const { kind, text } = this.peek();
    if (kind !== 'name') this.fail();
    this.index++;
    return text;
  }

  private peek(ahead = 0): Token {
    return this.tokens[this.index + ahead] ?? { kind: 'end', text: '', offset: this.length };
  }

  private accept(text: string): boolean {
    if (this.peek().text !== text) return false;
    this.index++;
    return true;
  }

  private fail(): never {
    const { kind, text, offset } = this.peek();
    throw new ExprError(kind === 'end' ? 'it ends too early' : `unexpected ${text} at character ${offset + 1}`);
  }
}
