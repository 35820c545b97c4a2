import { Counter } from 'prom-client';
import type { OperationState } from '../../domain/operation/state.js';
import { addGauge } from '../../lib/metrics.js';
import type { Runtime } from '../../app/runtime.js';

interface Readings {
  queued(): number;
  lag(): number;
  inFlight(): number;
}

const APPLICATION_LABELS = ['namespace', 'name', 'project', 'dest_server'] as const;

export class WorkerMetrics {
  private readonly syncs: Counter;
  private readonly seconds: Counter;

  constructor({ metrics }: Runtime, readings: Readings) {
    addGauge(metrics, 'synclog_worker_queued_applications', 'Applications that wait for a slot in this worker.', () =>
      readings.queued(),
    );
    addGauge(metrics, 'synclog_consumer_lag_events', 'Events that this worker has yet to receive.', () =>
      readings.lag(),
    );
    addGauge(metrics, 'synclog_operations_in_flight', 'Operations that this worker has begun and not ended.', () =>
      readings.inFlight(),
    );
    this.syncs = new Counter({
      name: 'argocd_app_sync_total',
      help: 'Syncs that this worker has ended.',
      labelNames: [...APPLICATION_LABELS, 'phase', 'dry_run'],
      registers: [metrics],
    });
    this.seconds = new Counter({
      name: 'argocd_app_sync_duration_seconds_total',
      help: 'Time from start to end of the syncs that this worker has ended.',
      labelNames: APPLICATION_LABELS,
      registers: [metrics],
    });
  }

  countOperation({ application, started, startedAt, context }: OperationState, phase: string): void {
    const { trigger, project, dryRun } = started;

    if (trigger === 'deletion') return;
    const labels = { ...application, project, dest_server: context.cluster?.server ?? '' };
    this.syncs.inc({ ...labels, phase, dry_run: String(dryRun) });
    this.seconds.inc(labels, Math.max(Date.now() - Date.parse(startedAt), 0) / 1000);
  }
}
