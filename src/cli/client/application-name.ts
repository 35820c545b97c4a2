import type { ClientFlags } from './find-server.js';

export interface ApplicationFlags extends ClientFlags {
  appNamespace?: string;
}

/** The part of a request that names an application, from `NAME` or `NAMESPACE/NAME`. */
export function addressOf(
  application: string,
  { appNamespace }: ApplicationFlags,
): { params: { name: string }; query: { appNamespace: string | undefined } } {
  const [, namespace, name] = /^(?:([a-z0-9][-a-z0-9]*)\/)?([a-z0-9][-a-z0-9.]*)$/.exec(application) ?? [];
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
