apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-page
data:
  index.html: {{ printf "%s from %s" .Values.greeting .Release.Namespace | quote }}
