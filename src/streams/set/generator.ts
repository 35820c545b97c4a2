import { Inject, Injectable } from '@nestjs/common';
import { setImmediate } from 'node:timers/promises';
import type { DataOf, Draft } from '../../domain/events/index.js';
import type { Scope } from '../../domain/policy/scope.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type { KubeObject } from '../../domain/resource.js';
import { withAnnotationsMasked } from '../../domain/set/generators/clusters.js';
import { type Answer, askGenerators } from '../../domain/set/generators/generate.js';
import type { GeneratedApplication, ParametersDocument } from '../../domain/set/records.js';
import { projectOfSet, readSetSetup, type SetSetup } from '../../domain/set/spec.js';
import type { SetState } from '../../domain/set/state.js';
import {
  type Described,
  mergeTemplates,
  type Owner,
  renderApplication,
  withDuplicatesMarked,
} from '../../domain/set/template.js';
import { GenerationError } from '../../domain/set/templating.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { SCOPE } from '../../infra/config/options.js';
import { LiveGeneratorClients } from '../../infra/generators/clients.js';
import { ScmHttp } from '../../infra/generators/scm/http.js';
import { templatingOf } from '../../infra/generators/templating.js';
import { Keyring } from '../../infra/keys/keyring.js';
import { Sources } from '../../infra/sources/sources.js';
import { clip, listSome } from '../../lib/text.js';
import { commitForRecord } from '../application/effects/render.js';
import { originalOf } from '../application/effects/sealed-sources.js';
import { conceal, maskOf } from '../store/conceal.js';
import { Recorder } from '../store/recorder.js';

const RENDERS_BETWEEN_PAUSES = 100;

export interface Generation {
  answers: Answer[];
  applications: { manifest: KubeObject; described: Described & Pick<GeneratedApplication, 'generator' | 'row'> }[];
  commits: DataOf<'ApplicationsGenerated'>['commits'];
}

/** A template's fault, as against a generator's. */
class RenderError extends GenerationError {}

/** Asks a set's generators and renders its templates. It writes nothing. */
@Injectable()
export class SetGenerator {
  private readonly scm: ScmHttp;

  constructor(
    private readonly clusters: Clusters,
    private readonly sources: Sources,
    private readonly keyring: Keyring,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {
    this.scm = new ScmHttp(sources);
  }

  /** Throws `GenerationError`. */
  async generate(owner: Owner, setup: SetSetup): Promise<Generation> {
    const { spec, settings } = setup;
    const { controlNamespace } = this.scope;
    // A project that is a template has no credentials of its own.
    const written = projectOfSet(spec);
    const deps = { cluster: this.clusters.local, controlNamespace, sources: this.sources, scm: this.scm };
    const clients = new LiveGeneratorClients(deps, {
      set: owner,
      project: written.includes('{{') ? '' : written,
      settings,
    });
    const templating = templatingOf(spec);
    const answers = await askGenerators(spec.generators, { clients, templating });

    const applications: Generation['applications'] = [];
    for (const [generator, { template, parameters }] of answers.entries()) {
      const merged = mergeTemplates(template, spec.template);
      for (const [row, values] of parameters.entries()) {
        if (row % RENDERS_BETWEEN_PAUSES === 0) await setImmediate();
        try {
          const { manifest, described } = renderApplication(merged, values, { setup, owner, templating });
          applications.push({ manifest, described: { generator, row, ...described } });
        } catch (error) {
          throw error instanceof GenerationError
            ? new RenderError(`generators[${generator}], row ${row + 1}: ${error.message}`)
            : error;
        }
      }
    }
    const marked = withDuplicatesMarked(applications.map(({ described }) => described));
    return {
      answers,
      commits: clients.commits,
      applications: applications.map((one, at) => ({ ...one, described: marked[at] ?? one.described })),
    };
  }

  /** The event for a generation of a set that is on record. Its blobs go with the recorder's next append. */
  async outcome(state: SetState, recorder: Recorder): Promise<Draft<'ApplicationsGenerated' | 'GenerationFailed'>> {
    const asOf = state.version;
    try {
      const { answers, applications, commits } = await this.generate(
        { uid: state.observed?.uid ?? '', ...state.id },
        await revealedSetup(state, recorder),
      );
      const { documents, vault } = recorder;
      const generators = answers.map(({ type, parameters }) => ({ type, parameters }));
      const masked = withAnnotationsMasked({ generators }, (value) => maskOf(value, this.keyring));
      const listed = applications.map(({ manifest, described }) => ({
        ...vault.storeManifest(manifest),
        ...described,
      }));
      const data = {
        asOf,
        parameters: documents.write(conceal(masked, this.keyring) as unknown as ParametersDocument),
        applications: documents.write(listed),
        count: listed.length,
        commits: commits.slice(0, 20).map(({ commit, ...rest }) => ({ commit: commitForRecord(commit), ...rest })),
      };
      return { type: 'ApplicationsGenerated', data };
    } catch (error) {
      if (!(error instanceof GenerationError)) throw error;
      const reason =
        error instanceof RenderError ? 'RenderTemplateParamsError' : 'ApplicationGenerationFromParamsError';
      return { type: 'GenerationFailed', data: { asOf, reason, message: clip(withoutCredentials(error.message)) } };
    }
  }
}

/** The set's spec with what was sealed put back. Throws `GenerationError`. */
export async function revealedSetup({ observed, context }: SetState, recorder: Recorder): Promise<SetSetup> {
  await recorder.documents.load([observed?.set]);
  const document = observed && (await originalOf({ recorder }, observed.set));
  if (!document || !context)
    throw new GenerationError('the credentials in the spec of this set are not in the database');
  const setup = readSetSetup(document, context.settings);
  if ('problems' in setup) throw new GenerationError(listSome(setup.problems));
  return setup;
}

export function isOnRecord(
  { generation, failure }: SetState,
  { type, data }: Draft<'ApplicationsGenerated' | 'GenerationFailed'>,
): boolean {
  if (type === 'GenerationFailed') return failure?.message === data.message;
  return !failure && generation?.parameters === data.parameters && generation.applications === data.applications;
}
