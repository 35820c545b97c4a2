import { Injectable } from '@nestjs/common';
import { Counter, Registry } from 'prom-client';
import type { OperationState } from '../../domain/operation/state.js';

const APPLICATION_LABELS = ['namespace', 'name', 'project', 'dest_server'] as const;

/** Argo CD's counters of syncs. */
@Injectable()
export class SyncMetrics {
  private readonly syncs: Counter;
  private readonly seconds: Counter;

  constructor(metrics: Registry) {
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
