// The expr language (expr-lang.org), interpreted. An expression reaches only the variables that it is given.
import { Evaluation } from './evaluate.js';
import { parse } from './parse.js';
import { ExprError } from './tokens.js';

export { ExprError };
export { print } from './values.js';

const LONGEST_SOURCE = 10_000;

/** Throws `ExprError`. A function among the variables can be called, and a Date acts as Go's time.Time. */
export type Expression = (variables: Record<string, unknown>) => unknown;

/** Throws `ExprError` on what is not an expression. */
export function compileExpression(source: string): Expression {
  if (source.length > LONGEST_SOURCE) throw new ExprError(`longer than the limit of ${LONGEST_SOURCE} characters`);
  const tree = asExprErrors(() => parse(source));
  return (variables) => asExprErrors(() => new Evaluation(variables).result(tree));
}

function asExprErrors<T>(work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw cause instanceof ExprError ? cause : new ExprError((cause as Error).message, { cause });
  }
}
