import { FUNCTIONS } from './functions.js';
import { OPERATORS, subtract } from './operators.js';
import type { Node } from './parse.js';
import { type Predicate, PREDICATE_FUNCTIONS } from './predicates.js';
import { ExprError } from './tokens.js';
import { asBoolean, asList, asNumber, type Callable, isNil, memberOf, print, typeOf, weightOf } from './values.js';

type Locals = ReadonlyMap<string, unknown>;
type NodeOf<Type> = Extract<Node, { type: Type }>;

/** A step is a node evaluated, or a part of a value walked. */
const MOST_STEPS = 1_000_000;
/** What the rest of a chain gives once a `?.` has met nil. */
const SKIPPED = Symbol('skipped');

export class Evaluation {
  private stepsLeft = MOST_STEPS;

  constructor(private readonly variables: Record<string, unknown>) {}

  result(node: Node): unknown {
    return this.charged(this.value(node, new Map()));
  }

  private value(node: Node, locals: Locals): unknown {
    this.charged(null);
    const valueOf = (part: Node): unknown => this.value(part, locals) ?? null;
    switch (node.type) {
      case 'literal':
        return node.value;
      case 'name':
        if (node.name === '$env') return this.variables;
        return locals.has(node.name) ? locals.get(node.name) : memberOf(this.variables, node.name);
      case 'unary':
        if (node.operator === '-') return subtract(0, valueOf(node.operand));
        return node.operator === '+' ? asNumber(valueOf(node.operand)) : !asBoolean(valueOf(node.operand));
      case 'binary':
        return this.binary(node, valueOf);
      case 'conditional':
        return valueOf(asBoolean(valueOf(node.test)) ? node.then : node.otherwise);
      case 'member': {
        const object = valueOf(node.object);
        if (object === SKIPPED || (node.optional && isNil(object))) return SKIPPED;
        return memberOf(object, this.charged(valueOf(node.key)));
      }
      case 'slice': {
        const object = valueOf(node.object);
        if (object === SKIPPED) return SKIPPED;
        const [from, to] = [node.from, node.to].map((bound) => bound && asNumber(valueOf(bound)));
        return this.charged((typeof object === 'string' ? object : asList(object)).slice(from, to));
      }
      case 'call':
        return this.call(node, valueOf);
      case 'chain': {
        const value = valueOf(node.body);
        return value === SKIPPED ? null : value;
      }
      case 'predicate':
        return (item: unknown, index: number, accumulated: unknown) =>
          this.value(node.body, new Map(locals).set('#', item).set('#index', index).set('#acc', accumulated));
      case 'array':
        return node.items.map(valueOf);
      case 'map':
        return Object.fromEntries(
          node.entries.map(([key, value]) => [print(this.charged(valueOf(key))), valueOf(value)]),
        );
      case 'let':
        return this.value(node.body, new Map(locals).set(node.name, valueOf(node.value)));
    }
  }

  private binary({ operator, left, right }: NodeOf<'binary'>, valueOf: (node: Node) => unknown): unknown {
    const first = valueOf(left);
    if (operator === 'and' || operator === '&&') return asBoolean(first) && valueOf(right);
    if (operator === 'or' || operator === '||') return asBoolean(first) || valueOf(right);
    if (operator === '??') return first ?? valueOf(right);
    const second = valueOf(right);
    // A comparison with nil walks nothing, however large the other side is.
    if (!isNil(first) && !isNil(second)) this.charged([first, second]);
    return this.charged(OPERATORS[operator]?.(first, second));
  }

  private call({ callee, args }: NodeOf<'call'>, valueOf: (node: Node) => unknown): unknown {
    const name = callee.type === 'name' ? callee.name : '';
    if (Object.hasOwn(PREDICATE_FUNCTIONS, name)) {
      const [items, predicate = (item: unknown) => item, ...rest] = args.map(valueOf);
      const each: Predicate = (...given) => this.charged((predicate as Predicate)(...given));
      return PREDICATE_FUNCTIONS[name]?.(asList(items), each, ...rest);
    }
    const called = Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name] : valueOf(callee);
    if (called === SKIPPED) return SKIPPED;
    if (typeof called !== 'function') {
      const key = callee.type === 'member' && callee.key.type === 'literal' ? print(callee.key.value) : typeOf(called);
      throw new ExprError(`${name || key} is not a function`);
    }
    return this.charged((called as Callable)(...this.charged(args.map(valueOf))));
  }

  private charged<T>(value: T): T {
    this.stepsLeft -= weightOf(value, this.stepsLeft);
    if (this.stepsLeft < 0) throw new ExprError(`it takes more steps than the limit of ${MOST_STEPS}`);
    return value;
  }
}
