{{- /* The same rights as in k8s/rbac, which gives the reason for each. */}}
{{- if .Values.postgresql.existingSecret }}
{{- $all := include "synclog.roles" . | splitList " " }}
{{ include "synclog.boundRole" (list . "ClusterRole" $all "identify-cluster") }}
rules:
  - apiGroups: ['']
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
{{ include "synclog.boundRole" (list . "Role" $all "read-keys") }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [synclog-keys, synclog-keys-next]
    verbs: [get]
{{- if .Values.rbac.createKeys }}
{{ include "synclog.boundRole" (list . "Role" $all "create-keys") }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
{{- end }}
{{- end }}
