import { Inject, Injectable } from '@nestjs/common';
import { SetDiff } from '../../contract/sets.js';
import type { Scope } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import { comparable, differencesBetween } from '../../domain/set/live.js';
import { needsApproval, problemOf } from '../../domain/set/plan.js';
import { parseSetSettings, SETTINGS_CONFIG_MAP } from '../../domain/set/settings.js';
import { atRevision, readSetSetup, type SetSetup } from '../../domain/set/spec.js';
import type { Owner } from '../../domain/set/template.js';
import { GenerationError } from '../../domain/set/templating.js';
import type { ApplicationDocument } from '../../domain/spec/application.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { SCOPE } from '../../infra/config/options.js';
import { Keyring } from '../../infra/keys/keyring.js';
import { ownerOf } from '../../domain/set/live.js';
import type { JsonObject } from '../../lib/json.js';
import { listSome } from '../../lib/text.js';
import { Inspector } from '../../streams/application/effects/inspector.js';
import { failureOf } from '../../streams/application/effects/job.js';
import { destinationsOf } from '../../streams/set/destinations.js';
import { SetGenerator } from '../../streams/set/generator.js';
import { wantedApplication } from '../../streams/set/wanted-application.js';
import { conceal } from '../../streams/store/conceal.js';
import { ReadModels } from '../read-models.js';

type Change = SetDiff['changes'][number];

/** Runs a set's generators and compares the result with the cluster, not with the log. It writes nothing. */
@Injectable()
export class SetPreview {
  constructor(
    private readonly generator: SetGenerator,
    private readonly clusters: Clusters,
    private readonly inspector: Inspector,
    private readonly keyring: Keyring,
    private readonly models: ReadModels,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {}

  /** Throws `GenerationError`. */
  async of(owner: Owner, document: ApplicationDocument, revision?: string): Promise<SetDiff> {
    const setup = await this.setupOf(document, revision);
    const { applications } = await this.generator.generate(owner, setup);
    const [present, projects] = await Promise.all([
      this.list('Application', owner.namespace),
      this.list('AppProject', this.scope.controlNamespace),
    ]);
    const destinations = destinationsOf(projects, this.clusters);
    const byName = new Map(present.map((application) => [application.metadata.name, application]));
    const isOwned = (application: KubeObject): boolean => ownerOf(application)?.uid === owner.uid;
    const [changes, problems] = [[] as Change[], new Set<string>()];
    let unchanged = 0;
    for (const { manifest, described } of applications) {
      const live = byName.get(described.name);
      const problem = problemOf(described, destinations, live && isOwned(live));
      const change = problem === undefined && (await this.changeOf(setup, manifest, live));
      if (problem !== undefined) problems.add(problem);
      else if (change) changes.push(change);
      else unchanged += 1;
    }

    const names = new Set(applications.map(({ described }) => described.name));
    const alive = present.filter((application) => isOwned(application) && !application.metadata.deletionTimestamp);
    const dropped = alive.filter(({ metadata }) => !names.has(metadata.name ?? ''));
    const isInDoubt = applications.some(({ described }) => described.problem !== undefined);
    const spared = !setup.mayDelete ? 'its policy deletes nothing' : isInDoubt ? 'some names are in doubt' : undefined;
    for (const live of dropped)
      changes.push({
        application: live.metadata.name ?? '',
        action: 'delete',
        live: this.shown(live),
        wanted: null,
        spared,
      });
    return {
      changes,
      unchanged,
      needsApproval: !spared && needsApproval(dropped.length, alive.length, setup.deletionThreshold),
      problems: [...problems],
    };
  }

  private async setupOf(document: ApplicationDocument, revision: string | undefined): Promise<SetSetup> {
    const config = await this.models.config();
    const setup = readSetSetup(document, parseSetSettings(config.configMapData(SETTINGS_CONFIG_MAP)));
    if ('problems' in setup) throw new GenerationError(listSome(setup.problems));
    const spec = revision === undefined ? setup.spec : atRevision(setup.spec, revision);
    if (!spec) throw new GenerationError('it has no Git generator that could read another revision');
    return { ...setup, spec };
  }

  private async changeOf(setup: SetSetup, manifest: KubeObject, live: KubeObject | undefined): Promise<Change | null> {
    const application = manifest.metadata.name ?? '';
    if (!live) return { application, action: 'create', live: null, wanted: this.shown(manifest) };
    const wanted = await wantedApplication(this.inspector.ignorer, setup, manifest, live).catch((error: unknown) => {
      throw new GenerationError(`Application ${application}: ${failureOf(error).message}`);
    });
    if (differencesBetween(live, wanted).length === 0) return null;
    const spared = setup.mayUpdate ? undefined : 'its policy updates nothing';
    return { application, action: 'update', live: this.shown(live), wanted: this.shown(wanted), spared };
  }

  private shown(application: KubeObject): JsonObject {
    return conceal(comparable(application), this.keyring);
  }

  private list(kind: string, namespace: string): Promise<KubeObject[]> {
    return this.clusters.local.list({ group: 'argoproj.io', kind }, { namespace });
  }
}
