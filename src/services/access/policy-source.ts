import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { PolicyInForce } from '../../domain/access/policy-in-force.js';
import { NO_POLICY, type Policy, type PolicyDocument, readPolicy } from '../../domain/access/policy.js';
import type { Scope } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { Informer } from '../../infra/cluster/informer.js';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SCOPE } from '../../infra/config/options.js';
import { readLatest } from '../../infra/log/read-events.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { sameJson } from '../../lib/json.js';
import { LOGGER } from '../../lib/logger.js';
import { withDeadline } from '../../lib/pause.js';
import { listSome } from '../../lib/text.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { ApiError } from '../errors.js';

const PATIENCE_MS = 15_000;

/** Follows the policy in the cluster, and not in the log, so that a right can be taken away while no watcher runs. */
@Injectable()
export class PolicySource implements OnModuleDestroy {
  private readonly projects: Informer;
  private inForce: Promise<PolicyInForce> | undefined;
  private lastGood: Policy | undefined;
  private said = '';

  constructor(
    private readonly config: ControlConfig,
    clusters: Clusters,
    @Inject(STORE) private readonly store: Store,
    private readonly documents: DocumentCache,
    @Inject(SCOPE) private readonly scope: Scope,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    const outdate = (): void => (this.inForce = undefined);
    const target = { group: 'argoproj.io', kind: 'AppProject', namespace: scope.controlNamespace };
    this.projects = new Informer(clusters.local, target, outdate, logger);
    let seen: PolicyDocument | undefined;
    config.subscribe(() => {
      // Every repository's Secret comes by here too, and a large policy is slow to parse.
      const document = config.policyDocument();
      if (sameJson(document, seen)) return;
      seen = document;
      outdate();
      // Read at once, so that a good policy which nobody has asked about yet is still the last good one.
      this.current().catch(() => undefined);
    });
  }

  current(): Promise<PolicyInForce> {
    return (this.inForce ??= this.read().catch((error: unknown) => {
      this.inForce = undefined;
      throw error;
    }));
  }

  async project(name: string): Promise<KubeObject | undefined> {
    await this.current();
    return this.projects.get(this.scope.controlNamespace, name);
  }

  /** The last good policy that the log had by then. */
  async recorded(time?: string): Promise<PolicyDocument> {
    const event = await readLatest(this.store.db, SYSTEM_STREAM, ['PolicyObserved'], time);
    const document = event ? await this.documents.find(event.data.policy) : NO_POLICY;
    if (!document) throw new ApiError('gone', 'the policy of that time has been redacted');
    return document;
  }

  onModuleDestroy(): void {
    this.projects.stop();
  }

  private async read(): Promise<PolicyInForce> {
    await withDeadline(PATIENCE_MS, Promise.all([this.config.synced, this.projects.synced])).catch(() => {
      throw new ApiError('unavailable', 'Kubernetes, which holds the policy, does not answer');
    });
    const written = readPolicy(this.config.policyDocument());
    const { problems } = written.lines;
    if (problems.length === 0) this.lastGood = written;
    else if (problems.join() !== this.said)
      this.logger.warn(`The last good policy stays in force: ${listSome(problems)}`);
    this.said = problems.join();
    const policy = this.lastGood ?? readPolicy(await this.recorded());
    const projects = this.projects.all().map(({ metadata, spec }) => ({ name: metadata.name ?? '', spec }));
    return new PolicyInForce(policy, projects, this.scope.controlNamespace, problems);
  }
}
