{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- /* A rule with an empty list of peers would admit everyone, so it is left out. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "synclog.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "synclog.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- with .metricsFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: 8080 }]
  {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .apiFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "synclog.metadata" (list $ "api") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "synclog.roleSelector" (list $ (include "synclog.apiRole" $)) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{ port: 8080 }]
{{- end }}
{{- end }}
{{- end }}
