import { z } from 'zod';
import { isObject, valueAt } from '../../lib/json.js';

export type Fields<T> = { value: T; unknownFields: string[] } | { problems: string[] };

const MAX_REPORTED = 20;
const MAX_PATH_LENGTH = 200;
const TYPE_NAMES: Record<string, string> = {
  string: 'a string',
  boolean: 'true or false',
  int: 'an integer',
  number: 'an integer',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/**
 * Reads a user's document as Go would, where null means absent. Problems and unknown fields are named by their path
 * from `root`, and never quote a value. The schema only judges: its transforms are not applied.
 */
export function readFields<T>(schema: z.ZodType<T>, raw: unknown, root: string): Fields<T> {
  const unknownFields: string[] = [];
  const value = knownPart(schema, raw, root, unknownFields);
  const { error } = schema.safeParse(value, { reportInput: true });
  if (error) return { problems: error.issues.slice(0, MAX_REPORTED).map((issue) => describeIssue(issue, root)) };
  // Not zod's output, which drops a key named `__proto__` from users' maps.
  return { value: value as T, unknownFields: unknownFields.slice(0, MAX_REPORTED) };
}

/** As `readFields`, for policy: a misspelt field there could be a guard, so it is a problem too. */
export function readStrictly<T>(
  schema: z.ZodType<T>,
  raw: unknown,
  root: string,
): { value: T } | { problems: string[] } {
  const fields = readFields(schema, raw, root);
  if ('problems' in fields || fields.unknownFields.length === 0) return fields;
  return { problems: fields.unknownFields.map((field) => `${field} is not a known field`) };
}

function knownPart(schema: z.core.$ZodType, value: unknown, path: string, unknownFields: string[]): unknown {
  const inner = (child: z.core.$ZodType, item: unknown, step: PropertyKey): unknown =>
    knownPart(child, item, childPath(path, step), unknownFields);

  if (schema instanceof z.ZodUnknown) return value;
  if (schema instanceof z.ZodOptional) return knownPart(schema.unwrap(), value ?? undefined, path, unknownFields);
  if (schema instanceof z.ZodDefault) {
    return knownPart(schema.unwrap(), value ?? schema.def.defaultValue, path, unknownFields);
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.flatMap((item, index) => (item === null ? [] : [inner(schema.element, item, index)]));
  }
  if (schema instanceof z.ZodRecord && isObject(value)) {
    return definedEntries(Object.entries(value).map(([key, item]) => [key, inner(schema.valueType, item, key)]));
  }
  if (schema instanceof z.ZodObject && isObject(value)) {
    const shape: Record<string, z.core.$ZodType> = schema.shape;
    for (const [key, item] of Object.entries(value)) {
      if (!Object.hasOwn(shape, key) && (item ?? null) !== null) unknownFields.push(childPath(path, key));
    }
    return definedEntries(Object.entries(shape).map(([key, child]) => [key, inner(child, valueAt(value, key), key)]));
  }
  return value ?? undefined;
}

function definedEntries(entries: [string, unknown][]): Record<string, unknown> {
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function childPath(path: string, step: PropertyKey): string {
  const child = typeof step === 'number' ? `${path}[${step}]` : `${path}.${String(step)}`;
  return child.slice(0, MAX_PATH_LENGTH).toWellFormed();
}

function describeIssue(issue: z.core.$ZodIssue, root: string): string {
  const path = issue.path.reduce(childPath, root);
  if (issue.code === 'custom') return `${path} ${issue.message}`;
  if (issue.input === undefined) return `${path} is required`;
  if (issue.code === 'invalid_type') return `${path} must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `${path} must be one of: ${issue.values.map(String).join(', ')}`;
  return `${path} ${issue.code === 'invalid_union' ? 'has the wrong type' : 'is out of range'}`;
}
