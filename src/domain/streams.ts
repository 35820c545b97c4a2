export const SYSTEM_STREAM = 'system';
export const APPLICATION_STREAMS = 'application/';
export const PROJECT_STREAMS = 'project/';

export interface ApplicationId {
  namespace: string;
  name: string;
}

export function applicationStream({ namespace, name }: ApplicationId): string {
  return `${APPLICATION_STREAMS}${namespace}/${name}`;
}

export function projectStream(namespace: string, name: string): string {
  return `${PROJECT_STREAMS}${namespace}/${name}`;
}

/** The Application that a stream is about, or null for a project's stream and the system's. */
export function applicationOf(stream: string): ApplicationId | null {
  if (!stream.startsWith(APPLICATION_STREAMS)) return null;
  const [namespace = '', name = ''] = stream.slice(APPLICATION_STREAMS.length).split('/');
  return { namespace, name };
}

export function qualifiedName({ namespace, name }: ApplicationId): string {
  return `${namespace}/${name}`;
}

/** The name in tracking marks and in `ARGOCD_APP_NAME`. */
export function instanceName({ namespace, name }: ApplicationId, controlNamespace: string): string {
  return namespace === controlNamespace ? name : `${namespace}_${name}`;
}
