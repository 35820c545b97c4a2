import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { z } from 'zod';
import type { Json } from '../../dev/kube-api.js';
import { fixture, RELEASES } from './releases.js';

/** A schema without its descriptions, which may be reworded. */
export function shapeOf(schema: z.ZodType): Json {
  const { $schema, ...shape } = z.toJSONSchema(schema, { override: ({ jsonSchema }) => delete jsonSchema.description });
  return JSON.parse(JSON.stringify(shape));
}

export function releasedSchemas(release: string): { type: string; schema: number; shape: Json }[] {
  const lines = readFileSync(fixture(release, 'event-schemas.jsonl'), 'utf8').trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}

let released: ReturnType<typeof releasedSchemas> | undefined;
const ajv = new Ajv2020({ strict: false, validateFormats: false });

/** An event under a released number must hold nothing but what that release knew. */
export function misfitsOfReleasedSchemas({ type, schema, data }: Json): string[] {
  released ??= RELEASES.flatMap(releasedSchemas);
  const shape = released.find((one) => one.type === type && one.schema === schema)?.shape;
  if (!shape || ajv.validate(shape, data)) return [];
  return [`${type} is written with schema ${schema}, but does not fit it: ${JSON.stringify(ajv.errors)}`];
}

/** Every member that a shape has, at any depth, such as `live.health.status`. */
export function pathsOf({ properties = {}, anyOf = [], items }: Json): string[] {
  const own = Object.entries(properties).flatMap(([key, member]) => [
    key,
    ...pathsOf(member).map((path) => `${key}.${path}`),
  ]);
  return [...own, ...[...anyOf, items ?? []].flat().flatMap(pathsOf)];
}
