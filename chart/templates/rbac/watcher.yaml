{{- /* The same rights as in k8s/rbac, which gives the reason for each. */}}
{{- if .Values.postgresql.existingSecret }}
{{ include "synclog.boundRole" (list . "ClusterRole" (list "watcher") "watcher") }}
rules:
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, applicationsets/status]
    verbs: [patch]
{{ include "synclog.boundRole" (list . "Role" (list "watcher") "watcher") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [create, patch]
{{- end }}
