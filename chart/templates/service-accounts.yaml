{{- range $role := include "synclog.roles" . | splitList " " }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "synclog.metadata" (list $ $role) | nindent 2 }}
  {{- with mergeOverwrite (deepCopy $.Values.serviceAccountAnnotations) (dig $role "serviceAccountAnnotations" dict $.Values.roles) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
