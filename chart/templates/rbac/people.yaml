{{- /* The same rights as in k8s/rbac, which gives the reason for each. */}}
{{- if .Values.rbac.people }}
{{ include "synclog.role" (list . "ClusterRole" "viewer") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [get, list, watch]
{{ include "synclog.role" (list . "ClusterRole" "syncer") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, sync]
{{ include "synclog.role" (list . "ClusterRole" "log-reader") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications/logs]
    verbs: [get]
{{ include "synclog.role" (list . "ClusterRole" "auditor") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
{{ include "synclog.role" (list . "ClusterRole" "redactor") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [redact]
{{ include "synclog.role" (list . "ClusterRole" "key-rotator") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [rotate]
{{- end }}
