{{- range $role := without (include "synclog.roles" . | splitList " ") "embedded" }}
{{- $own := get $.Values.roles $role }}
{{- $scales := gt (int $own.maxReplicas) (int $own.replicas) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "synclog.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- if not $scales }}
  replicas: {{ $own.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "synclog.roleSelector" (list $ $role) | nindent 6 }}
  template: {{- include "synclog.pod" (list $ $role) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "synclog.metadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "synclog.roleSelector" (list $ $role) | nindent 6 }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "synclog.metadata" (list $ $role) | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "synclog.name" $ }}-{{ $role }} }
  minReplicas: {{ $own.replicas }}
  maxReplicas: {{ $own.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
  behavior:
    # Each change in their number makes Kafka rebalance, which pauses every worker for a moment.
    scaleDown:
      stabilizationWindowSeconds: 600
{{- end }}
{{- end }}
