import { Gauge, type Registry } from 'prom-client';
import { listAt, textAt, valueAt } from '../../lib/json.js';
import { projectNameOf } from '../../domain/spec/application.js';
import { applicationStream } from '../../domain/streams.js';
import type { EffectDeps } from '../../streams/application/effects/deps.js';
import { isOfKind, SHARD_KINDS } from './shard-names.js';

export function addShardCounts(metrics: Registry, held: () => string[]): void {
  new Gauge({
    name: 'synclog_watcher_shards',
    help: 'The shards that this replica holds.',
    labelNames: ['kind'],
    registers: [metrics],
    collect() {
      for (const kind of SHARD_KINDS) this.set({ kind }, held().filter((shard) => isOfKind(kind, shard)).length);
    },
  });
}

/** Argo CD's `argocd_app_info`. A watcher has the series of its own shards, so that a sum over all pods counts each application once. */
export function addApplicationInfo(
  metrics: Registry,
  { applications, documents }: Pick<EffectDeps, 'applications' | 'documents'>,
  serves: (stream: string) => boolean,
): void {
  new Gauge({
    name: 'argocd_app_info',
    help: 'One series for each application, with its state in the labels.',
    labelNames: [
      'namespace',
      'name',
      'project',
      'autosync_enabled',
      'repo',
      'dest_server',
      'dest_namespace',
      'sync_status',
      'health_status',
      'operation',
    ],
    registers: [metrics],
    async collect() {
      const states = applications.all().filter(({ id }) => serves(applicationStream(id)));
      const specs = documents.open();
      // While the database is away, the other metrics matter all the more.
      await specs.load(states.map(({ observed }) => observed?.application)).catch(() => undefined);
      this.reset();
      for (const { id, observed, context, status, operation } of states) {
        const spec = observed && specs.find(observed.application)?.spec;
        const automated = valueAt(spec, 'syncPolicy', 'automated');
        const labels = {
          ...id,
          project: projectNameOf({ project: textAt(spec, 'project') }),
          autosync_enabled: String(Boolean(automated) && valueAt(automated, 'enabled') !== false),
          repo: (textAt(listAt(spec, 'sources')[0] ?? valueAt(spec, 'source'), 'repoURL') ?? '').replace(/\.git$/, ''),
          dest_server: context?.cluster?.server ?? '',
          dest_namespace: textAt(spec, 'destination', 'namespace') ?? '',
          sync_status: status?.sync ?? 'Unknown',
          health_status: status?.health ?? 'Unknown',
          operation: operation ? (operation.started.trigger === 'deletion' ? 'delete' : 'sync') : '',
        };
        this.set(labels, 1);
      }
    },
  });
}
