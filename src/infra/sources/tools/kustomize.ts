import { expandVariables } from '../../../domain/build-variables.js';
import { SourceError } from '../source-error.js';
import { confine, locate } from '../tree/paths.js';
import { capabilitiesFor } from './capabilities.js';
import { chartUses } from './helm-functions.js';
import { KustomizeFiles, REPOSITORY } from './kustomize-files.js';
import { applyOverrides } from './kustomize-overrides.js';
import type { Plan, SourceContext } from './plan.js';
import { unknownInputs } from './unknown-inputs.js';
import { isRemote } from './remote-base.js';

export async function planKustomize(context: SourceContext): Promise<Plan> {
  const { source, request, root, folder, variables, runner, parser } = context;
  const { command, options } = chooseProgram(context);
  const has = (flag: RegExp): boolean => options.some((option) => flag.test(option));
  const helmEnabled = has(/^--enable-helm(?:=true)?$/);
  const overrides = { ...source.kustomize, components: await presentComponents(context) };
  const gathered = new KustomizeFiles(context.fetcher, helmEnabled);
  const { files } = gathered;
  await gathered.gather(context, folder.path, (kustomization) => applyOverrides(kustomization, overrides, variables));

  const runsPrograms = gathered.hasPlugins && has(/^--enable[-_](?:alpha[-_]plugins|exec)/);
  const readsAnything = runsPrograms || (gathered.hasPlugins && has(/LoadRestrictionsNone|^none$/));
  const known = files.digest();
  const unknown = readsAnything || gathered.downloadsItself ? await unknownInputs(context) : null;
  const expand = (text: string): string => expandVariables(text, variables);
  const own = { kubeVersion: expand(overrides.kubeVersion ?? ''), apiVersions: overrides.apiVersions?.map(expand) };
  let wholeRepository: Promise<unknown> | undefined;
  return {
    type: 'Kustomize',
    inputs: [command, options, own, known, unknown, runsPrograms && request.application],
    mayBeUnstable: gathered.usesHelm && (unknown !== null || (await chartUses(files.entries())).isUnstable),
    run: async () => {
      if (readsAnything) await (wholeRepository ??= files.include(REPOSITORY, root, ''));
      const args = ['build', '.', ...options];
      if (helmEnabled && gathered.usesHelm) {
        const { kubeVersion, apiVersions } = await capabilitiesFor(request, own);
        args.push(`--helm-kube-version=${kubeVersion}`, ...apiVersions.map((each) => `--helm-api-versions=${each}`));
      }
      const env = { GIT_ALLOW_PROTOCOL: 'http:https', ...(runsPrograms && variables) };
      const bytes = await runner.withFiles(context.remote, files, (run) =>
        run({ command, args, title: 'kustomize build', cwd: `${REPOSITORY}/${folder.path}`, env }),
      );
      return parser.parse('manifests', [{ name: 'the output of kustomize build', bytes }]);
    },
  };
}

function chooseProgram({ source, request }: SourceContext): { command: string; options: string[] } {
  const { versions, buildOptions } = request.kustomize;
  const version = source.kustomize?.version;
  const chosen = version && Object.hasOwn(versions, version) ? versions[version] : undefined;
  if (version && !chosen?.path) {
    throw new SourceError(`kustomize version ${version} is not registered: set kustomize.path.${version} in argocd-cm`);
  }
  const options = (chosen ? (chosen.buildOptions ?? '') : buildOptions).split(/\s+/).filter(Boolean);
  return { command: chosen?.path ?? 'kustomize', options };
}

async function presentComponents({ source, root, folder }: SourceContext): Promise<string[]> {
  const { components = [], ignoreMissingComponents } = source.kustomize ?? {};
  const present: string[] = [];
  for (const path of components) {
    const optional = ignoreMissingComponents && !isRemote(path);
    if (!optional || (await locate(root, confine(folder.path, path, 'kustomize.components')))) present.push(path);
  }
  return present;
}
