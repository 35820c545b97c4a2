import { Injectable } from '@nestjs/common';
import type { BodyOf } from '../../contract/routes.js';
import { SetDiff } from '../../contract/sets.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type { KubeObject } from '../../domain/resource.js';
import { setDocumentOf } from '../../domain/set/live.js';
import { leafGenerators } from '../../domain/set/spec.js';
import type { Owner } from '../../domain/set/template.js';
import { GenerationError } from '../../domain/set/templating.js';
import type { ApplicationDocument } from '../../domain/spec/application.js';
import { type ApplicationId, qualifiedName } from '../../domain/streams.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { filterAsync } from '../../lib/filter-async.js';
import { listAt } from '../../lib/json.js';
import { clip } from '../../lib/text.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { Refusals } from '../access/refusals.js';
import { Workload } from '../access/workload.js';
import { ApiError } from '../errors.js';
import { SetCatalog, setNotFound, type SetRef, setSubject } from './set-catalog.js';
import { SetPreview } from './set-preview.js';

const WITH_TOKENS = ['pullRequest', 'scmProvider', 'plugin'];

/** What a set would do. It reads the set from the cluster, so it also serves one that Argo CD still drives. */
@Injectable()
export class SetDiffService {
  constructor(
    private readonly preview: SetPreview,
    private readonly catalog: SetCatalog,
    private readonly clusters: Clusters,
    private readonly authorizer: Authorizer,
    private readonly refusals: Refusals,
    private readonly workload: Workload,
  ) {}

  async diff(caller: Caller, ref: SetRef, revision?: string): Promise<SetDiff> {
    const id = this.catalog.idOf(ref);
    const live = await this.read(id);
    if (!live || !(await this.authorizer.allows(caller, 'get', setSubject(id, live.spec)))) throw setNotFound(id);
    // Another revision's files could fill in a later generator, and so choose where its token is sent.
    const sendsTokens = leafGenerators(listAt(live.spec, 'generators')).some(({ type }) => WITH_TOKENS.includes(type));
    if (revision !== undefined && sendsTokens)
      await this.authorizer.require(
        caller,
        'update',
        setSubject(id, live.spec),
        'a diff of this set at another revision',
      );
    return this.run(caller, { uid: live.metadata.uid ?? '', ...id }, setDocumentOf(live), revision);
  }

  /** A spec can send the namespace's tokens to any host, so this is for those who could apply it. */
  async diffSpec(caller: Caller, ref: SetRef, { metadata, spec }: BodyOf<'diffSetSpec'>): Promise<SetDiff> {
    const id = this.catalog.idOf(ref);
    const live = await this.read(id);
    await this.refusals.recording({ caller, action: 'diff-set', application: null }, async () => {
      const subjects = [spec, ...(live ? [live.spec] : [])].map((one) => setSubject(id, one));
      const allowed = await filterAsync(subjects, (one) =>
        this.authorizer.allows(caller, live ? 'update' : 'create', one),
      );
      if (allowed.length === subjects.length) return;
      // The same words whether or not it exists.
      const right = `the right to update ApplicationSet ${qualifiedName(id)} or, if it is new, to create it`;
      throw new ApiError('forbidden', `permission denied: a diff of a file needs ${right}`);
    });
    const document = { metadata: { annotations: metadata.annotations }, spec };
    return this.run(caller, { uid: live?.metadata.uid ?? '', ...id }, document);
  }

  private async read(id: ApplicationId): Promise<KubeObject | null> {
    return this.clusters.local.get({ group: 'argoproj.io', kind: 'ApplicationSet', ...id });
  }

  private run(caller: Caller, owner: Owner, document: ApplicationDocument, revision?: string): Promise<SetDiff> {
    return this.workload
      .run(caller, () => this.preview.of(owner, document, revision))
      .catch((error: unknown) => {
        if (!(error instanceof GenerationError)) throw error;
        const message = clip(withoutCredentials(error.message));
        throw new ApiError('precondition', `ApplicationSet ${qualifiedName(owner)} would change nothing: ${message}`);
      });
  }
}
