import type { z } from 'zod';

/** What a route asks of its caller. */
export const ACCESS = {
  signature: "No token: the provider's signature is checked.",
  open: 'No token: it is how one is had or given up, or it is public.',
  token: 'Any valid token.',
  account: 'The account itself, or `get` on it to read and `update` to write.',
  role: "`get` on the project to read. To write, `update` on it, or being in one of the role's groups.",
  filtered: 'Any valid token. The answer holds only what the caller may `get`.',
  get: 'The verb `get` on the application; without it, the answer is 404.',
  logs: 'The verb `get` on the application, and on its `logs`.',
  sync: 'The verbs `get` and `sync` on the application.',
  update: 'The verbs `get` and `update` on the application.',
  resource:
    '`get` on the application, and `action/…`, `update/…` or `delete/…` for the object. In Kubernetes, the verb `update`.',
  getSet: 'The verb `get` on the ApplicationSet; without it, the answer is 404, and a list leaves it out.',
  editSet: 'The verbs `get` and `update` on the ApplicationSet.',
  updateSet: 'The verb `update` on the ApplicationSet or, if it does not exist, `create`.',
  create: '`create` on the object. To upsert one that exists, `update` too.',
  manage: '`update` or `delete` on the application; with neither that nor `get`, the answer is 404.',
  object: '`get`, `update` or `delete` on the object, as the method says.',
  objects: 'Any valid token. The answer holds only the objects that the caller may `get`.',
  audit: 'The verb `get` on all applications and projects.',
  rotate: 'The verb `get` on all applications and projects, and `rotate` on applications in the control namespace.',
  redact: 'The verb `get` on all applications and projects, and `redact` on applications in the control namespace.',
} as const;

export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With parameters as `{name}`. */
  path: string;
  /** The last parameter, if it may be empty or hold slashes. */
  restOfPath?: string;
  summary: string;
  access: keyof typeof ACCESS;
  params?: z.ZodObject;
  query?: z.ZodObject;
  body?: z.ZodType;
  maxBodyBytes?: number;
  /** Of a stream, one message. */
  response: z.ZodType;
  /** JSON, if left out. */
  produces?: string;
}

export const EVENT_STREAM = 'text/event-stream';
