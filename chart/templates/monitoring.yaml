{{- if .Values.monitoring.enabled }}
{{- $metadata := include "synclog.metadata" (list . "") | fromYaml | merge (dict "labels" (deepCopy .Values.monitoring.labels)) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "synclog.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - { port: http, path: /metrics }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    - name: synclog
      rules:
        {{- range include "synclog.alerts" . | fromYamlArray }}
        {{- if not (has .alert $.Values.monitoring.disabledAlerts) }}
        {{- toYaml (list .) | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
