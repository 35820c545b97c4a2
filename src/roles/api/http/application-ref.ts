import type { ApplicationRef } from '../../../services/applications/catalog.js';
import { invalidInput } from '../../../services/errors.js';

interface Addressed {
  params: { name: string };
  query: { appNamespace?: string };
  body?: { name?: string; appNamespace?: string; project?: string };
}

/** Argo CD's clients name the application in the path, the query and the body, which must agree. */
export function applicationRef({ params: { name }, query, body }: Addressed): ApplicationRef {
  if (body?.name && body.name !== name) throw invalidInput(['body.name: differs from the name in the path']);
  if (query.appNamespace && body?.appNamespace && query.appNamespace !== body.appNamespace) {
    throw invalidInput(['body.appNamespace: differs from the one in the query']);
  }
  return { name, namespace: query.appNamespace || body?.appNamespace, projects: [body?.project] };
}
