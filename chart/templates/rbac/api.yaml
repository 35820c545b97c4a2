{{- /* The same rights as in k8s/rbac, which gives the reason for each. */}}
{{- if .Values.postgresql.existingSecret }}
{{ include "synclog.boundRole" (list . "ClusterRole" (list "api") "api") }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [list]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets, appprojects]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [configmaps, secrets]
    resourceNames: [argocd-notifications-cm, argocd-notifications-secret]
    verbs: [list, watch]
{{ include "synclog.boundRole" (list . "Role" (list "api") "api") }}
rules:
  - apiGroups: ['']
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [watch, patch]
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [argocd-secret]
    verbs: [patch]

{{- if .Values.rbac.rotateKeys }}
{{ include "synclog.boundRole" (list . "Role" (list "api") "rotate-keys") }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [synclog-keys, synclog-keys-next]
    verbs: [delete]
{{- end }}

{{- if .Values.rbac.apiDiff }}
{{ include "synclog.boundRole" (list . "ClusterRole" (list "api") "api-diff") }}
rules:
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, create, patch, update, delete]
  - apiGroups: ['']
    resources: [serviceaccounts]
    verbs: [impersonate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [bind, escalate]
{{- end }}

{{- if .Values.rbac.apiManage }}
{{ include "synclog.boundRole" (list . "ClusterRole" (list "api") "api-manage") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, applicationsets]
    verbs: [create, update, delete]
{{ include "synclog.boundRole" (list . "Role" (list "api") "api-manage") }}
rules:
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [create, update, delete]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, update, delete]
{{- end }}
{{- end }}
