{{/* Short enough for a role's name and a StatefulSet's revision to follow it in a label. */}}
{{- define "synclog.name" -}}
{{- $name := ternary .Release.Name (printf "%s-synclog" .Release.Name) (contains "synclog" .Release.Name) -}}
{{- if gt (len $name) 43 }}{{ fail "The release's name is too long: it may have 35 characters, or 43 with synclog in it" }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* The roles that get pods, with spaces between them. */}}
{{- define "synclog.roles" -}}
{{- if not .Values.postgresql.existingSecret }}embedded
{{- else if .Values.kafka.brokers }}api watcher relay worker
{{- else }}api watcher worker
{{- end }}
{{- end }}

{{/* The role whose pods serve the API. */}}
{{- define "synclog.apiRole" -}}
{{ include "synclog.roles" . | splitList " " | first }}
{{- end }}

{{- define "synclog.selector" -}}
app.kubernetes.io/name: synclog
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root and a role. */}}
{{- define "synclog.roleSelector" -}}
{{ include "synclog.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "synclog.labels" -}}
{{ include "synclog.selector" . }}
app.kubernetes.io/part-of: synclog
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes the root, and what follows the release's name in the object's. */}}
{{- define "synclog.clusterMetadata" -}}
name: {{ list (include "synclog.name" (first .)) (last .) | compact | join "-" }}
labels: {{- include "synclog.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "synclog.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "synclog.clusterMetadata" . }}
{{- end }}

{{/* Takes the root, Role or ClusterRole, and the name's end. The rules come after it. */}}
{{- define "synclog.role" -}}
{{- $kind := index . 1 -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- include (ternary "synclog.metadata" "synclog.clusterMetadata" (eq $kind "Role")) . | nindent 2 }}
{{- end }}

{{/* The same, with a binding. It also takes the list of our roles to bind, before the name's end. */}}
{{- define "synclog.boundRole" -}}
{{- $root := first . }}{{ $kind := index . 1 }}{{ $name := include "synclog.name" $root -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- include (ternary "synclog.metadata" "synclog.clusterMetadata" (eq $kind "Role")) . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}-{{ last . }} }
subjects:
  {{- range index . 2 }}
  - { kind: ServiceAccount, namespace: {{ $root.Release.Namespace | quote }}, name: {{ $name }}-{{ . }} }
  {{- end }}
{{ include "synclog.role" . }}
{{- end }}
