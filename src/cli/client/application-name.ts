import type { ClientFlags } from './find-server.js';

export interface ApplicationFlags extends ClientFlags {
  appNamespace?: string;
}

/** The part of a request that names an application, from `NAME` or `NAMESPACE/NAME`. */
export function addressOf(
  application: string,
  { appNamespace }: ApplicationFlags,
): { params: { name: string }; query: { appNamespace: string | undefined } } {
  const { namespace, name } = readName(application, "an application's", '--app-namespace', appNamespace);
  return { params: { name }, query: { appNamespace: namespace } };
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
  const { namespace, name } = readName(set, "a set's", '--appset-namespace', appsetNamespace);
  return { params: { set: name }, query: { appsetNamespace: namespace } };
}

/** `given` is the namespace that the flag names. */
function readName(
  text: string,
  whose: string,
  flag: string,
  given: string | undefined,
): { namespace: string | undefined; name: string } {
  const [, namespace = given, name] = /^(?:([a-z0-9][-a-z0-9]*)\/)?([a-z0-9][-a-z0-9.]*)$/.exec(text) ?? [];
  if (name === undefined) throw new Error(`"${text}" is not ${whose} NAME or NAMESPACE/NAME.`);
  if (given && namespace !== given) throw new Error(`${text} is not in the namespace that ${flag} names.`);
  return { namespace, name };
}
