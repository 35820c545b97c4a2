{{- define "synclog.alerts" -}}
{{- /* The Prometheus Operator names a PodMonitor's job so. */}}
{{- $job := printf "{job=\"%s/%s\"}" .Release.Namespace (include "synclog.name" .) -}}
- alert: SynclogNoWatcher
  expr: absent(synclog_watcher_active{{ $job }} == 1)
  for: 5m
  labels: { severity: critical }
  annotations:
    summary: No watcher is active, so commits and drift go unseen.
- alert: SynclogUnwatchedShards
  expr: sum by (job) (synclog_watcher_shards{{ trimSuffix "}" $job }},kind="applications"}) < 64
  for: 5m
  labels: { severity: critical }
  annotations:
    summary: Some Applications have no watcher.
- alert: SynclogNoWorker
  expr: absent(synclog_operations_in_flight{{ $job }})
  for: 5m
  labels: { severity: critical }
  annotations:
    summary: No worker answers, so nothing is synced.
- alert: SynclogPodDown
  expr: up{{ $job }} == 0
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: A pod does not answer Prometheus.
- alert: SynclogWorkersSaturated
  expr: sum by (job) (synclog_worker_queued_applications{{ $job }}) > 0
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: Applications wait for a worker. Add workers, or raise SYNCLOG_CONCURRENCY.
- alert: SynclogSlowAppends
  expr: histogram_quantile(0.9, sum by (job, le) (rate(synclog_append_duration_seconds_bucket{{ $job }}[5m]))) > 1
  for: 10m
  labels: { severity: warning }
  annotations:
    summary: Appends to the log take over a second, and every write waits for one.
- alert: SynclogNoticesWaiting
  expr: sum by (job, service) (synclog_notices_waiting{{ $job }}) > 0
  for: 1h
  labels: { severity: warning }
  annotations:
    summary: Notices wait for a receiver that does not take them.
{{- if .Values.kafka.brokers }}
- alert: SynclogRelayBehind
  expr: max by (job) (synclog_relay_lag_events{{ $job }}) > 0 or absent(synclog_relay_lag_events{{ $job }})
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: Events are in the log and have no copy in Kafka, or no relay answers.
{{- end }}
{{- if and .Values.sandbox.seccompProfile (eq .Values.sandbox.mode "auto") }}
- alert: SynclogNoSandbox
  expr: synclog_render_sandboxed{{ $job }} == 0
  for: 5m
  labels: { severity: warning }
  annotations:
    summary: Rendering tools run without a sandbox. The pod's output says why.
{{- end }}
{{- end }}
