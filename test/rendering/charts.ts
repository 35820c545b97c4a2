import { dump } from 'js-yaml';
import type { Json } from '../../dev/kube-api.js';

export const SETTINGS_TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  {{- toYaml .Values | nindent 2 }}
`;

export const PASSWORD_TEMPLATE = `apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: {{ randAlphaNum 20 | quote }}
`;

/** The files of a chart in a folder. */
export function chart(folder: string, values: Json, template = SETTINGS_TEMPLATE): Record<string, string> {
  return {
    [`${folder}/Chart.yaml`]: dump({ apiVersion: 'v2', name: 'shop', version: '1.0.0' }),
    [`${folder}/values.yaml`]: dump(values),
    [`${folder}/templates/main.yaml`]: template,
  };
}
