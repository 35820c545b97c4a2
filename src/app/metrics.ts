import { collectDefaultMetrics, Histogram, Registry } from 'prom-client';
import type { EventLog } from '../infra/log/event-log.js';

/** The metrics that every role has. */
export function createMetrics(log: EventLog): Registry {
  const registry = new Registry();
  // At its default of 10 ms, the event loop monitor alone keeps an idle process busy.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });
  const latency = new Histogram({
    name: 'synclog_append_duration_seconds',
    help: 'Time from asking for an append to its commit.',
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10],
    registers: [registry],
  });
  log.onAppended((milliseconds) => latency.observe(milliseconds / 1000));
  return registry;
}
