{{- /* The same rights as in k8s/rbac, which gives the reason for each. */}}
{{- $role := ternary "embedded" "worker" (empty .Values.postgresql.existingSecret) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "synclog.clusterMetadata" (list . $role) | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin }
subjects:
  - { kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ include "synclog.name" . }}-{{ $role }} }
