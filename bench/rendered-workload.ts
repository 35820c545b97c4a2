// The resources of workload.ts, from one chart and from one base.
import { dump } from 'js-yaml';
import type { FileChanges } from '../dev/git-repository.js';
import type { Json } from '../dev/kube-api.js';
import { imageOf, resources } from './workload.js';

export interface RenderedWorkload {
  tool: 'helm' | 'kustomize';
  /** What all applications use. */
  shared: FileChanges;
  own(name: string, version: number): FileChanges;
  /** What an Application's source has besides its repository and revision. */
  source(name: string): Json;
  /** To render it by hand, from the repository's root. */
  args(name: string): string[];
}

const hostOf = (name: string): string => `${name}.example.com`;

function filesIn(folder: string, namespace: string, edit = (text: string) => text): FileChanges {
  const files = resources(namespace, 0).map((manifest) => [
    `${folder}/${manifest.kind.toLowerCase()}.yaml`,
    edit(dump(manifest, { noRefs: true })),
  ]);
  return Object.fromEntries(files);
}

const helm: RenderedWorkload = {
  tool: 'helm',
  shared: {
    'chart/Chart.yaml': dump({ apiVersion: 'v2', name: 'web', version: '1.0.0' }),
    'chart/values.yaml': dump({ image: imageOf(0), host: 'example.com' }),
    ...filesIn('chart/templates', 'NAMESPACE', (text) =>
      text
        .replace(hostOf('NAMESPACE'), '{{ .Values.host | quote }}')
        .replace(imageOf(0), '{{ .Values.image | quote }}')
        .replace('NAMESPACE', '{{ .Release.Namespace }}'),
    ),
  },
  own: (name, version) => ({ [`values/${name}.yaml`]: dump({ image: imageOf(version), host: hostOf(name) }) }),
  source: (name) => ({ path: 'chart', helm: { valueFiles: [`../values/${name}.yaml`] } }),
  args: (name) => ['template', name, 'chart', `--namespace=${name}`, `--values=values/${name}.yaml`],
};

const base = filesIn('base', 'base');

const kustomize: RenderedWorkload = {
  tool: 'kustomize',
  shared: {
    'base/kustomization.yaml': dump({ resources: Object.keys(base).map((path) => path.slice('base/'.length)) }),
    ...base,
  },
  own(name, version) {
    const [image, newTag] = imageOf(version).split(':');
    const patch = JSON.stringify([{ op: 'replace', path: '/spec/rules/0/host', value: hostOf(name) }]);
    const overlay = {
      resources: ['../../base'],
      namespace: name,
      images: [{ name: image, newTag }],
      patches: [{ target: { kind: 'Ingress' }, patch }],
    };
    return { [`overlays/${name}/kustomization.yaml`]: dump(overlay) };
  },
  source: (name) => ({ path: `overlays/${name}` }),
  args: (name) => ['build', `overlays/${name}`],
};

export const RENDERED_WORKLOADS = { Helm: helm, Kustomize: kustomize };
