{{- if not .Values.postgresql.existingSecret }}
# A StatefulSet never has two pods at once, and only one process may open the embedded database.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "synclog.metadata" (list . "embedded") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "synclog.name" . }}
  # Otherwise a pod that never became ready would hold back the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "synclog.roleSelector" (list . "embedded") | nindent 6 }}
  template: {{- include "synclog.pod" (list . "embedded") | nindent 4 }}
  {{- if not .Values.persistence.existingClaim }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ quote .Values.persistence.size }} }
  {{- end }}
{{- end }}
