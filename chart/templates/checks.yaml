{{- /* Values that cannot go together. The schema checks each one alone. */}}
{{- with .Values.kafka }}
{{- if and .brokers (not $.Values.postgresql.existingSecret) }}
{{- fail "kafka.brokers needs postgresql.existingSecret" }}
{{- end }}
{{- if and (not .brokers) (or .tls.enabled .tls.caSecret .tls.clientSecret .sasl.mechanism) }}
{{- fail "kafka.tls and kafka.sasl need kafka.brokers" }}
{{- end }}
{{- if ne (empty .sasl.mechanism) (empty .sasl.existingSecret) }}
{{- fail "kafka.sasl.mechanism and kafka.sasl.existingSecret go together" }}
{{- end }}
{{- if and (not .brokers) $.Values.roles.worker.maxReplicas }}
{{- fail "roles.worker.maxReplicas needs kafka.brokers: without Kafka only one worker is active" }}
{{- end }}
{{- end }}

{{- if and .Values.postgresql.existingSecret .Values.persistence.existingClaim }}
{{- fail "persistence.existingClaim is for the embedded database, and cannot go with postgresql.existingSecret" }}
{{- end }}

{{- with .Values.archive }}
{{- if ne (empty .to) (empty .after) }}
{{- fail "archive.to and archive.after go together" }}
{{- end }}
{{- if ne (empty .existingSecret) (empty (and .to $.Values.postgresql.existingSecret)) }}
{{- fail "archive.existingSecret is needed for archive.to on PostgreSQL, and only for that" }}
{{- end }}
{{- if hasPrefix "/" .to }}
{{- $folder := printf "%s/" (clean .to) }}{{ $lasts := false }}
{{- $embedded := empty $.Values.postgresql.existingSecret }}
{{- $passing := list }}
{{- range $.Values.extraVolumes }}
{{- if or (hasKey . "emptyDir") (hasKey . "ephemeral") (and (hasKey . "hostPath") (not $embedded)) }}
{{- $passing = append $passing .name }}
{{- end }}
{{- end }}
{{- range concat $.Values.extraVolumeMounts (ternary (list (dict "name" "" "mountPath" "/var/lib/synclog")) list $embedded) }}
{{- $lasts = or $lasts (and (hasPrefix (printf "%s/" (clean .mountPath)) $folder) (not (has .name $passing))) }}
{{- end }}
{{- if not $lasts }}
{{- fail "archive.to is on no lasting volume of extraVolumeMounts, so the archive would be lost with the pod" }}
{{- end }}
{{- end }}
{{- end }}

{{- if and .Values.monitoring.enabled .Values.networkPolicy.enabled (not .Values.networkPolicy.metricsFrom) }}
{{- fail "monitoring.enabled needs networkPolicy.metricsFrom, or Prometheus cannot reach the pods" }}
{{- end }}

{{- $own := include "synclog.ownSettings" . | fromYaml }}
{{- range $name, $_ := .Values.settings }}
{{- if or (hasKey $own $name) (has $name (list "HOME" "SYNCLOG_ROLES" "SYNCLOG_KAFKA_BROKERS" "SYNCLOG_ARCHIVE_TO")) }}
{{- fail (printf "settings.%s is set by the chart, or by another of its values" $name) }}
{{- end }}
{{- if regexMatch "_(TOKEN|PASSWORD|SECRET|SECRET_ACCESS_KEY|DATABASE_URL)$" $name }}
{{- fail (printf "settings.%s would go into a ConfigMap: use existingSecret, or postgresql.existingSecret for the database" $name) }}
{{- end }}
{{- end }}
