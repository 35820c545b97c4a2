import { Controller } from '@nestjs/common';
import type { ListOptions } from '../../../infra/cluster/cluster.js';
import { isFollowed } from '../../../domain/application/state.js';
import { isInScope } from '../../../domain/policy/scope.js';
import type { KubeObject } from '../../../domain/resource.js';
import { qualifiedName } from '../../../domain/streams.js';
import { Runtime } from '../../../app/runtime.js';
import { Rights } from '../access/rights.js';
import type { DoctorReport } from '../../../contract/index.js';
import { type Call, Checked, Serves } from '../http/serves.js';
import { Workload } from '../http/workload.js';
import { ReadModels } from '../read-models.js';
import { applicationFindings } from './application-findings.js';
import { generalFindings, type Installation, SECRET_TYPE } from './general-findings.js';

@Controller()
export class DoctorController {
  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
    private readonly rights: Rights,
    private readonly workload: Workload,
  ) {}

  @Serves('doctor')
  async examine(@Checked() { caller }: Call<'doctor'>): Promise<DoctorReport> {
    await this.rights.requireWholeLog(caller, 'doctor');
    return this.workload.run(caller, async () => {
      const [installation, live] = await Promise.all([this.installation(), this.listInScope('Application')]);
      // An Application that synclog leaves alone is not in the log, and may be in a namespace that is not either.
      const namespaces = [...live, ...installation.applicationSets].map(({ metadata }) => metadata.namespace ?? '');
      await this.rights.requireWholeLog(caller, 'doctor', namespaces);
      await this.models.applications.fully();
      const general = generalFindings(installation);
      const applications: DoctorReport['applications'] = [];
      for (const object of live) applications.push(await this.examineOne(object));
      const all = [general, ...applications.map(({ findings }) => findings)].flat();
      return { ready: all.every(({ severity }) => severity !== 'blocker'), general, applications };
    });
  }

  private async examineOne(live: KubeObject): Promise<DoctorReport['applications'][number]> {
    const { namespace = '', name = '', uid } = live.metadata;
    const application = qualifiedName({ namespace, name });
    const state = this.runtime.applications.get({ namespace, name });
    const control = state?.observed?.control ?? 'released';
    const view =
      state && state.observed?.uid === uid && isFollowed(state) ? await this.runtime.applications.view(state) : null;
    const ours = view && !(view.reconciling && control !== 'driven') ? view.status : null;
    return { application, control, findings: applicationFindings({ live, control, ours }) };
  }

  private async installation(): Promise<Installation> {
    const { clusters, options } = this.runtime;
    const namespace = options.scope.controlNamespace;
    const [projects, secrets, applicationSets, config] = await Promise.all([
      clusters.local.list({ group: 'argoproj.io', kind: 'AppProject' }, { namespace }),
      clusters.local.list({ group: '', kind: 'Secret' }, { namespace, labelSelector: SECRET_TYPE }),
      this.listInScope('ApplicationSet', { metadataOnly: true }),
      this.models.config(),
    ]);
    return { argoConfigMap: config.argoConfigMap(), projects, secrets, applicationSets };
  }

  private async listInScope(kind: string, options: ListOptions = {}): Promise<KubeObject[]> {
    const { scope } = this.runtime.options;
    const namespace = scope.applicationNamespaces.length > 0 ? undefined : scope.controlNamespace;
    const objects = await this.runtime.clusters.local.list({ group: 'argoproj.io', kind }, { ...options, namespace });
    return objects.filter(({ metadata }) => isInScope(scope, metadata.namespace ?? ''));
  }
}
