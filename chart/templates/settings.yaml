apiVersion: v1
kind: ConfigMap
metadata: {{- include "synclog.metadata" (list . "settings") | nindent 2 }}
data: {{- include "synclog.settings" . | nindent 2 }}
