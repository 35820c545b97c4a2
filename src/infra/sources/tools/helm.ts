import { expandVariables } from '../../../domain/build-variables.js';
import { SourceError } from '../source-error.js';
import { FileSet } from '../tree/file-set.js';
import { capabilitiesFor } from './capabilities.js';
import { addChart } from './helm-dependencies.js';
import { chartUses } from './helm-functions.js';
import { valueArguments } from './helm-values.js';
import type { Plan, SourceContext } from './plan.js';

const CHART = 'chart';
/** YAML in the chart's folder that Helm gives no meaning to, such as other applications' value files. */
const SPARE_FILE = /^chart\/(?!(?:templates|charts|crds)\/|(?:Chart|values|requirements)\.yaml$).*\.ya?ml$/;

export async function planHelm(context: SourceContext): Promise<Plan> {
  const { source, request, variables, runner, parser } = context;
  const helm = source.helm ?? {};
  if (helm.version && !/^v?[34]$/.test(helm.version)) throw new SourceError('helm.version must be v3 or v4');
  const files = new FileSet();
  await addChart(context, files, CHART, context.folder);
  const expand = (text: string): string => expandVariables(text, variables);
  // A flag and its value are one argument, so that no value is taken for a flag.
  const args = [
    ...['template', CHART],
    `--name-template=${helm.releaseName || request.application.name}`,
    `--namespace=${helm.namespace || request.application.destinationNamespace || 'default'}`,
    ...(await valueArguments(context, files)),
    ...(helm.skipCrds ? [] : ['--include-crds']),
    ...(helm.skipTests ? ['--skip-tests'] : []),
    ...(helm.skipSchemaValidation ? ['--skip-schema-validation'] : []),
  ];
  const own = { kubeVersion: expand(helm.kubeVersion ?? ''), apiVersions: helm.apiVersions?.map(expand) };
  const used = files.entries().filter(([path]) => !SPARE_FILE.test(path));
  const uses = await chartUses(used, args);
  const { isUnstable } = uses.readsFiles ? await chartUses(files.entries(), args) : uses;
  // An unstable chart counts all of its files, as it always has: with another digest, an upgrade would roll its passwords.
  const digest = uses.readsFiles || isUnstable ? files.digest() : files.digest(used);
  return {
    type: 'Helm',
    inputs: [args, own, digest],
    mayBeUnstable: isUnstable,
    run: async () => {
      const { kubeVersion, apiVersions } = await capabilitiesFor(request, own);
      const cluster = [`--kube-version=${kubeVersion}`, ...apiVersions.map((version) => `--api-versions=${version}`)];
      const bytes = await runner.withFiles(context.remote, files, (run) =>
        run({ command: 'helm', args: [...args, ...cluster], title: 'helm template', cwd: '.' }),
      );
      return parser.parse('manifests', [{ name: 'the output of helm template', bytes }]);
    },
  };
}
