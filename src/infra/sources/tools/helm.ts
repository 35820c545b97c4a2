import { expandVariables } from '../../../domain/build-variables.js';
import { SourceError } from '../source-error.js';
import { FileSet } from '../tree/file-set.js';
import { capabilitiesFor } from './capabilities.js';
import { addChart } from './helm-dependencies.js';
import { valueArguments } from './helm-values.js';
import type { Plan, SourceContext } from './plan.js';

const CHART = 'chart';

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
  return {
    type: 'Helm',
    inputs: [args, own, files.digest()],
    mayBeUnstable: true,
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
