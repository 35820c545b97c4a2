import { withoutCredentials } from './repository-url.js';
import type { Source } from './spec/source.js';

export interface BuildSubject {
  instance: string;
  project: string;
  destinationNamespace: string;
}

export function buildVariables(application: BuildSubject, source: Source, revision: string): Record<string, string> {
  return {
    ARGOCD_APP_NAME: application.instance,
    ARGOCD_APP_NAMESPACE: application.destinationNamespace,
    ARGOCD_APP_PROJECT_NAME: application.project,
    ARGOCD_APP_REVISION: revision,
    ARGOCD_APP_REVISION_SHORT: revision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: revision.slice(0, 8),
    ARGOCD_APP_SOURCE_REPO_URL: withoutCredentials(source.repoURL),
    ARGOCD_APP_SOURCE_PATH: source.path ?? '',
    ARGOCD_APP_SOURCE_TARGET_REVISION: source.targetRevision ?? '',
  };
}

/** A plugin's `env` entries as `ARGOCD_ENV_<name>`, with the build variables in their values expanded. */
export function pluginVariables(source: Source, variables: Record<string, string>): Record<string, string> {
  const entries = source.plugin?.env ?? [];
  return Object.fromEntries(
    entries.map(({ name, value }) => [`ARGOCD_ENV_${name}`, expandVariables(value, variables)]),
  );
}

/** Expands `$NAME` and `${NAME}`. An unknown name gives nothing, and `$$` gives `$`. */
export function expandVariables(text: string, variables: Record<string, string>): string {
  return text.replace(/\$(?:\$|\{([^${}]*)\}|(\w+))/g, (_match, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === undefined) return '$';
    return Object.hasOwn(variables, name) ? (variables[name] ?? '') : '';
  });
}
