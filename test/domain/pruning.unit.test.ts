import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { subjectOf } from '../../src/domain/application/reconcile-stage.js';
import { namespaceMembers, resourcesOf } from '../../src/domain/application/state.js';
import { NO_MANIFESTS } from '../../src/domain/manifests.js';
import { withMark } from '../../src/domain/policy/tracking.js';
import { distinctMembers, factsOf, judgeLeftover } from '../../src/domain/pruning.js';
import { refOf } from '../../src/domain/resource.js';
import { readSetup, trackerOf } from '../../src/domain/setup.js';
import { argo, configMap, namespace } from '../support/manifests.js';
import { Scenario } from './scenario.js';

const { state, documents } = new Scenario();
const setup: Json = readSetup(subjectOf(state, 'argocd')!, documents);
const ours = (object: Json): Json => withMark(object, refOf(object), trackerOf(setup));
const inside = (name: string, metadata: Json = {}): Manifest => configMap(name, {}, { namespace: 'data', ...metadata });

function judge(live: Json, verb: 'Prune' | 'Delete' = 'Prune', contents: Json[] = []): Json {
  const members = distinctMembers(contents.map((item) => ({ resource: refOf(item), facts: factsOf(setup, item) })));
  return judgeLeftover(setup, refOf(live), { ...factsOf(setup, live), members }, { verb, rendered: NO_MANIFESTS });
}

describe('a leftover', () => {
  it('is pruned in spite of an owner, unless that is its controller', () => {
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: '1' };

    expect(judge(ours(inside('web', { ownerReferences: [owner] })))).toEqual({});
    expect(judge(ours(inside('web', { ownerReferences: [owner, { ...owner, controller: true }] })))).toBeNull();
  });

  it.each(['keep', ' Keep'])('is kept under the Helm policy "%s", by a sync and by a deletion', (policy) => {
    const live = ours(inside('web', { annotations: { 'helm.sh/resource-policy': policy } }));

    expect([judge(live), judge(live, 'Delete')]).toEqual(Array(2).fill({ spared: 'helm.sh/resource-policy is keep' }));
  });

  it('that is the Application itself is left out of its own deletion', () => {
    const application = (name: string) =>
      ours({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { namespace: 'argocd', name } });

    expect(judge(application('shop'), 'Delete')).toBeNull();
    expect(judge(application('child'), 'Delete')).toEqual({});
  });
});

describe('a Namespace', () => {
  const data = ours(namespace('data'));

  it('is kept for one guarded member among many', () => {
    const contents = [inside('a'), inside('b'), inside('c', argo({ 'sync-options': 'Prune=false' }))].map(ours);

    expect(judge(data, 'Prune', contents).spared).toContain('ConfigMap data/c, no prune');
  });

  it("is kept for a member that is now someone else's, but not for one that Kubernetes made again", () => {
    expect(judge(data, 'Prune', [inside('kube-root-ca.crt')])).toEqual({});
    expect(judge(data, 'Prune', [inside('kube-root-ca.crt'), inside('web')]).spared).toContain('no longer ours');
  });

  it('is kept if the Application lives in it', () => {
    expect(judge(ours(namespace('argocd')), 'Delete').spared).toContain('holds this Application');
  });

  it('remembers a member that has left the inventory, until a sync ends with the Namespace still rendered', () => {
    const scenario = new Scenario({ automated: {} }).rendered('a1', [namespace('data'), inside('web')]);
    const members = () => namespaceMembers(resourcesOf(scenario.state), 'data').map(({ resource }) => resource.name);

    scenario
      .compared()
      .sync()
      .rendered('b2', [namespace('data'), configMap('other')])
      .compared();
    expect(members()).toEqual(['web']);

    scenario.sync();
    expect(members()).toEqual([]);
  });
});
