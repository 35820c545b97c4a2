import type { ClientFlags } from './find-server.js';

const QUALIFIED_NAME = /^(?:([a-z0-9][-a-z0-9]*)\/)?([a-z0-9][-a-z0-9.]*)$/;

export interface ApplicationFlags extends ClientFlags {
  appNamespace?: string;
}

/** The part of a request that names an application, from `NAME` or `NAMESPACE/NAME`. */
export function addressOf(
  application: string,
  { appNamespace }: ApplicationFlags,
): { params: { name: string }; query: { appNamespace: string | undefined } } {
  const [, namespace, name] = QUALIFIED_NAME.exec(application) ?? [];
  if (name === undefined) throw new Error(`"${application}" is not an application's NAME or NAMESPACE/NAME.`);
  if (namespace && appNamespace && namespace !== appNamespace) {
    throw new Error(`${application} is not in the namespace that --app-namespace names.`);
  }
  return { params: { name }, query: { appNamespace: namespace ?? appNamespace } };
}

/** The same for a query over the log, where the application is optional. */
export function applicationFilter(
  application: string | undefined,
  flags: ApplicationFlags,
): { application?: string; appNamespace?: string } {
  if (application === undefined) return { appNamespace: flags.appNamespace };
  const { params, query } = addressOf(application, flags);
  return { application: params.name, ...query };
}

export function setAddressOf(
  set: string,
  { appsetNamespace }: { appsetNamespace?: string },
): { params: { set: string }; query: { appsetNamespace: string | undefined } } {
  const [, namespace, name] = QUALIFIED_NAME.exec(set) ?? [];
  if (name === undefined) throw new Error(`"${set}" is not a set's NAME or NAMESPACE/NAME.`);
  if (namespace && appsetNamespace && namespace !== appsetNamespace) {
    throw new Error(`${set} is not in the namespace that --appset-namespace names.`);
  }
  return { params: { set: name }, query: { appsetNamespace: namespace ?? appsetNamespace } };
}
