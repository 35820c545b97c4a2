import { z } from 'zod';
import { eventSchemas, type EventType } from '../../domain/events/index.js';
import { ACCESS, ErrorBody, type Route, ROUTES } from '../../contract/index.js';

const JSON_TYPE = 'application/json';

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.JSONSchema {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

/** As for input, since a later version may add members. */
export function eventJsonSchema(type: EventType): z.core.JSONSchema.JSONSchema {
  return { title: type, ...z.toJSONSchema(eventSchemas[type], { io: 'input' }) };
}

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    (paths[route.path] ??= {})[route.method.toLowerCase()] = operationOf(name, route);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'synclog', version: 'v1' },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: { Error: jsonSchema(ErrorBody, 'output') },
    },
  };
}

function operationOf(name: string, { summary, access, params, query, body, response, produces }: Route): object {
  return {
    operationId: name,
    summary,
    description: ACCESS[access],
    security: access === 'signature' || access === 'open' ? [] : undefined,
    parameters: [...parametersOf(params, 'path'), ...parametersOf(query, 'query')],
    requestBody: body && { content: { [JSON_TYPE]: { schema: jsonSchema(body, 'input') } } },
    responses: {
      200: { description: 'Success', content: { [produces ?? JSON_TYPE]: { schema: jsonSchema(response, 'output') } } },
      default: { description: 'Failure', content: { [JSON_TYPE]: { schema: { $ref: '#/components/schemas/Error' } } } },
    },
  };
}

function parametersOf(object: z.ZodObject | undefined, place: 'path' | 'query'): object[] {
  const { properties = {}, required = [] } = object ? jsonSchema(object, 'input') : {};
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema,
  }));
}
