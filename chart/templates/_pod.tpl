{{/* The variables that the chart sets itself. */}}
{{- define "synclog.ownSettings" -}}
SYNCLOG_NAMESPACE: {{ .Release.Namespace | quote }}
SYNCLOG_HOST: 0.0.0.0
SYNCLOG_PORT: '8080'
SYNCLOG_CACHE_DIR: /var/cache/synclog
SYNCLOG_RENDER_SANDBOX: {{ .Values.sandbox.mode | quote }}
{{- if not .Values.postgresql.existingSecret }}
SYNCLOG_DATA_DIR: /var/lib/synclog/data
{{- end }}
{{- with .Values.kafka }}
{{- if .brokers }}
SYNCLOG_KAFKA_BROKERS: {{ join "," .brokers | quote }}
SYNCLOG_KAFKA_TOPIC_PREFIX: {{ .topicPrefix | quote }}
{{- if .tls.enabled }}
SYNCLOG_KAFKA_TLS: 'true'
{{- end }}
{{- if .tls.caSecret }}
SYNCLOG_KAFKA_CA_FILE: /etc/synclog/kafka-ca/ca.crt
{{- end }}
{{- if .tls.clientSecret }}
SYNCLOG_KAFKA_CERT_FILE: /etc/synclog/kafka-client/tls.crt
SYNCLOG_KAFKA_KEY_FILE: /etc/synclog/kafka-client/tls.key
{{- end }}
{{- with .sasl.mechanism }}
SYNCLOG_KAFKA_SASL_MECHANISM: {{ . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "synclog.settings" -}}
{{ include "synclog.ownSettings" . }}
{{- range $name, $value := .Values.settings }}
{{- /* Helm reads every number as a float, and would print a large one with an exponent. */}}
{{ $name | quote }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
{{- end }}
{{- end }}

{{/* Takes the root and a role. */}}
{{- define "synclog.pod" -}}
{{- $root := first . }}{{ $role := last . }}{{ $values := $root.Values }}
{{- $own := get $values.roles $role }}
{{- $name := include "synclog.name" $root }}
{{- $sandbox := ternary $values.sandbox (dict "hostUsers" true) (has $role (list "api" "worker" "embedded")) -}}
metadata:
  {{- $labels := include "synclog.labels" $root | fromYaml }}
  labels: {{- mergeOverwrite (deepCopy $values.podLabels) (default dict $own.podLabels) $labels (dict "app.kubernetes.io/component" $role) | toYaml | nindent 4 }}
  annotations:
    # A change to the settings restarts the pods.
    synclog.dev/settings: {{ include "synclog.settings" $root | sha256sum | quote }}
    {{- with $values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  serviceAccountName: {{ $name }}-{{ $role }}
  # Another Service whose name begins with synclog would otherwise set variables that look like ours.
  enableServiceLinks: false
  {{- if not $sandbox.hostUsers }}
  hostUsers: false
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    {{- with $sandbox.seccompProfile }}
    seccompProfile: { type: Localhost, localhostProfile: {{ quote . }} }
    {{- else }}
    seccompProfile: { type: RuntimeDefault }
    {{- end }}
    {{- with $sandbox.appArmorProfile }}
    appArmorProfile: { type: Localhost, localhostProfile: {{ quote . }} }
    {{- end }}
  {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $values $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "synclog.roleSelector" . | nindent 10 }}
  containers:
    - name: synclog
      {{- with $values.image }}
      image: {{ ternary (printf "%s:%s" .repository (default $root.Chart.AppVersion .tag)) (printf "%s@%s" .repository .digest) (empty .digest) | quote }}
      imagePullPolicy: {{ .pullPolicy }}
      {{- end }}
      args: [serve{{ if ne $role "embedded" }}, --roles={{ $role }}{{ end }}]
      env:
        - { name: HOME, value: /tmp }
        {{- with $values.postgresql.existingSecret }}
        - name: SYNCLOG_DATABASE_URL
          valueFrom:
            secretKeyRef: { name: {{ quote . }}, key: {{ quote $values.postgresql.key }} }
        {{- end }}
        {{- with $secret := $values.kafka.sasl.existingSecret }}
        {{- range list "username" "password" }}
        - name: SYNCLOG_KAFKA_SASL_{{ upper . }}
          valueFrom:
            secretKeyRef: { name: {{ quote $secret }}, key: {{ . }} }
        {{- end }}
        {{- end }}
        {{- /* The credentials that can free events stay out of the pods that run repositories' tools. */}}
        {{- if and $values.archive.to (has $role (list "watcher" "embedded")) }}
        {{- range list "to" "after" "every" }}
        - { name: SYNCLOG_ARCHIVE_{{ upper . }}, value: {{ get $values.archive . | quote }} }
        {{- end }}
        {{- with $values.archive.existingSecret }}
        - name: SYNCLOG_ARCHIVE_DATABASE_URL
          valueFrom:
            secretKeyRef: { name: {{ quote . }}, key: {{ quote $values.archive.key }} }
        {{- end }}
        {{- end }}
      envFrom:
        {{- with $values.existingSecret }}
        - secretRef: { name: {{ quote . }} }
        {{- end }}
        - configMapRef: { name: {{ $name }}-settings }
      ports:
        - { name: http, containerPort: 8080 }
      # Five minutes, for a start that waits on a migration.
      startupProbe:
        httpGet: { path: /healthz, port: http }
        periodSeconds: 2
        failureThreshold: 150
      livenessProbe:
        httpGet: { path: /healthz, port: http }
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: { path: /readyz, port: http }
        periodSeconds: 5
        timeoutSeconds: 5
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      volumeMounts:
        - { name: cache, mountPath: /var/cache/synclog }
        - { name: tmp, mountPath: /tmp }
        {{- if eq $role "embedded" }}
        - { name: data, mountPath: /var/lib/synclog }
        {{- end }}
        {{- if $values.kafka.tls.caSecret }}
        - { name: kafka-ca, mountPath: /etc/synclog/kafka-ca, readOnly: true }
        {{- end }}
        {{- if $values.kafka.tls.clientSecret }}
        - { name: kafka-client, mountPath: /etc/synclog/kafka-client, readOnly: true }
        {{- end }}
        {{- range $values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - { name: cache, emptyDir: {} }
    - { name: tmp, emptyDir: {} }
    {{- if and (eq $role "embedded") $values.persistence.existingClaim }}
    - { name: data, persistentVolumeClaim: { claimName: {{ quote $values.persistence.existingClaim }} } }
    {{- end }}
    {{- with $values.kafka.tls.caSecret }}
    - { name: kafka-ca, secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] } }
    {{- end }}
    {{- with $values.kafka.tls.clientSecret }}
    - { name: kafka-client, secret: { secretName: {{ quote . }}, defaultMode: 0440 } }
    {{- end }}
    {{- range $values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
