import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { missedRelease } from '../../src/domain/application/start.js';
import { inventoryOf } from '../../src/domain/application/state.js';
import { parseLabelSelector } from '../../src/domain/label-selector.js';
import { configMap } from '../support/manifests.js';
import { Scenario, seen } from './scenario.js';

const HEALING = { automated: { prune: true, selfHeal: true }, retry: { limit: 0 } };
const SYNCED = { status: 'Synced' };
const web = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'web' };
const types = ({ events }: Json) => events.map(({ type }: Json) => type);
const refuse = (scenario: Scenario) => (effect: Json) =>
  scenario.answer(effect.task, 'DryRunFailed', { reason: 'Invalid', message: 'no', permanent: true });

function synced(syncPolicy: Json = HEALING, manifests = [configMap('web')]): Scenario {
  const scenario = new Scenario(syncPolicy).rendered('a1', manifests).compared().sync();
  scenario.decideApplication();
  return scenario;
}

function drift(scenario: Scenario): Scenario {
  const edited = seen('web', { digest: `edited at ${scenario.state.version}` });
  return scenario.changed(web, edited).compared({ web: { live: edited } });
}

describe('looking', () => {
  it('resolves, then renders, then compares', () => {
    const scenario = new Scenario();
    expect(scenario.decideApplication().effects).toEqual([{ type: 'Resolve' }]);
    scenario.given('RevisionObserved', { asOf: scenario.state.version, revisions: ['a1'] });
    expect(scenario.decideApplication().effects).toEqual([{ type: 'Render', hard: false }]);
    scenario.rendered('a1', [configMap('web')]);
    expect(scenario.decideApplication().effects).toEqual([{ type: 'Compare', keys: ['/ConfigMap/shop/web'] }]);
  });

  it('is quiet after a sync, whose applies are its comparison', () => {
    expect(synced().decideApplication()).toEqual({ events: [], effects: [], rechecks: [], wakeAt: null });
  });

  it('compares only the manifests that a commit has changed', () => {
    const scenario = synced(HEALING, [configMap('a'), configMap('b')]).rendered('b2', [
      configMap('a'),
      configMap('b', { key: 'new' }),
    ]);

    expect(scenario.decideApplication().effects).toEqual([{ type: 'Compare', keys: ['/ConfigMap/shop/b'] }]);
  });

  it('resolves again for a refresh that came while it was resolving', () => {
    const scenario = synced().given('RefreshRequested', { hard: false, cause: 'poll' });
    const asOf = scenario.state.version;
    scenario
      .given('RefreshRequested', { hard: false, cause: 'webhook' })
      .given('RevisionObserved', { asOf, revisions: ['a1'] });

    expect(scenario.decideApplication().effects).toEqual([{ type: 'Resolve' }]);
  });

  it('takes no observation for later than it is', () => {
    const scenario = synced().changed(web, { ...seen('web'), resourceVersion: '0', digest: 'old' });

    expect(scenario.decideApplication().effects).toEqual([]);
  });

  it('asks a failed source again later, and meanwhile starts nothing', () => {
    const scenario = drift(synced());
    scenario.given('RevisionFailed', { asOf: scenario.state.version, message: 'down' });

    const decision = scenario.decideApplication();

    expect(types(decision)).toEqual(['StatusChanged', 'ConditionSet']);
    expect(decision).toMatchObject({ rechecks: [{ type: 'Resolve' }], wakeAt: '2030-01-01T10:00:03.000Z' });
  });
});

describe('automated sync', () => {
  it('does not try a target again once it has failed, even with selfHeal', () => {
    const scenario = new Scenario(HEALING).rendered('a1', [configMap('web')]).compared();
    scenario.sync(refuse(scenario));

    expect(scenario.decideApplication().events).toMatchObject([{ type: 'ConditionSet', data: { type: 'SyncError' } }]);
  });

  it('tries a failed target again when the retry policy changes', () => {
    const scenario = new Scenario(HEALING).rendered('a1', [configMap('web')]).compared();
    scenario
      .sync(refuse(scenario))
      .observe({ ...HEALING, retry: { limit: 3 } })
      .rendered('a1', [configMap('web')]);

    expect(types(scenario.decideApplication())).toContain('OperationStarted');
  });

  it('does not undo drift for a commit that changes no manifest, without selfHeal', () => {
    const scenario = drift(synced({ automated: {} })).rendered('b2', [configMap('web')]);

    expect(types(scenario.decideApplication())).toEqual(['StatusChanged']);
  });

  it('waits longer before each heal of the same object, and starts over after a quiet time', () => {
    const scenario = synced();
    const waits = [];
    for (let round = 0; round < 4; round++) {
      const { wakeAt } = drift(scenario).decideApplication();
      const waitMs = wakeAt ? Date.parse(wakeAt) - Date.parse(scenario.now) : 0;
      waits.push(waitMs);
      scenario.after(waitMs).sync();
    }

    expect(waits).toEqual([0, 2_000, 6_000, 18_000]);
    expect(types(drift(scenario.after(600_000)).decideApplication())).toContain('OperationStarted');
  });

  it('waits longer too when the drift moves between two objects', () => {
    const scenario = synced(HEALING, [configMap('a'), configMap('b')]);
    const waits = [];
    for (const name of ['a', 'b', 'a', 'b', 'a', 'b', 'a']) {
      const edited = seen(name, { digest: `edited at ${scenario.state.version}` });
      scenario.changed({ ...web, name }, edited).compared({ [name]: { live: edited } });
      const { wakeAt } = scenario.decideApplication();
      const waitMs = wakeAt ? Date.parse(wakeAt) - Date.parse(scenario.now) : 0;
      waits.push(waitMs);
      scenario.after(waitMs).sync();
    }

    expect(waits).toEqual([0, 0, 2_000, 0, 6_000, 0, 18_000]);
  });

  it('syncs a revert of a commit that was partly applied and gave way', () => {
    const scenario = synced({ automated: {}, retry: { limit: 3 } }, [configMap('a'), configMap('b')]);
    scenario
      .rendered('b2', [configMap('a', { key: 'new' }), configMap('b', { key: 'new' })])
      .compared({ a: {}, b: {} });
    const fails = { reason: 'ServerError', message: 'no', permanent: false };
    scenario.sync(
      (effect, name) => effect.type === 'Write' && name === 'b' && scenario.answer(effect.task, 'ApplyFailed', fails),
    );

    scenario
      .rendered('c3', [configMap('a'), configMap('b')])
      .compared({ a: {}, b: SYNCED })
      .sync();

    expect(scenario.decideApplication().events).toContainEqual(
      expect.objectContaining({ type: 'SyncRequested', data: expect.objectContaining({ trigger: 'automated' }) }),
    );
  });

  it('leaves drift that the controller before us had left', () => {
    const scenario = new Scenario({ automated: {} });
    const inventory = scenario.documents.write([{ resource: web, version: 'v1' }]);
    scenario.given('StatusImported', {
      cluster: 'https://kubernetes.default.svc',
      inventory,
      syncedRevisions: ['a1'],
      namespaceMetadata: null,
    });
    scenario
      .rendered('a1', [configMap('web')])
      .compared({ web: {} })
      .decideApplication();

    expect(scenario.decideApplication().events).toEqual([]);
  });

  it('waits with a condition when sealed values were lost', () => {
    const scenario = drift(synced().given('SealedValuesLost', { count: 1 }));

    expect(scenario.decideApplication().events).toMatchObject([
      { type: 'StatusChanged' },
      { data: { type: 'SecretValuesLostError' } },
    ]);
  });
});

describe('the inventory', () => {
  const names = ({ state }: Scenario) => inventoryOf(state).map(({ resource }) => resource.name);

  it('takes in a rendered object only if it bears our mark', () => {
    const scenario = new Scenario()
      .rendered('a1', [configMap('ours'), configMap('theirs')])
      .compared({ ours: SYNCED, theirs: { marked: undefined } });

    expect(names(scenario)).toEqual(['ours']);
  });

  it('belongs to its cluster', () => {
    const scenario = synced();
    scenario.given('ContextObserved', {
      ...scenario.state.context,
      cluster: { ...scenario.state.context!.cluster, server: 'https://other' },
    });

    expect(names(scenario)).toEqual([]);
  });

  it('starts empty under a new uid', () => {
    expect(names(synced().observe(HEALING, { uid: 'uid-2' }))).toEqual([]);
  });

  it('keeps an object whose create may still land, also after pruning it, without calling it a difference', () => {
    const scenario = new Scenario(HEALING).rendered('a1', [configMap('web'), configMap('kept')]).compared();
    let isLost = false;
    scenario.sync((effect, name) => {
      if (effect.type !== 'Write' || name !== 'web' || isLost) return false;
      isLost = true;
      return scenario.answer(effect.task, 'ApplyFailed', { reason: 'Unknown', message: 'lost', permanent: false });
    });

    scenario
      .rendered('b2', [configMap('kept')])
      .compared({ web: {} })
      .sync();

    expect(scenario.story('PruneSucceeded')).toEqual(['PruneSucceeded web']);
    expect(names(scenario)).toContain('web');
    expect(scenario.decideApplication().events).toMatchObject([{ type: 'StatusChanged', data: { sync: 'Synced' } }]);
  });
});

it('tells an operation of a removal that slipped in just before its start', () => {
  const scenario = new Scenario(HEALING).rendered('a1', [configMap('web')]).compared();
  scenario.decideApplication();
  const raced = new Scenario(HEALING)
    .rendered('a1', [configMap('web')])
    .compared()
    .given('ApplicationRemoved', { uid: 'uid-1' });
  for (const text of scenario.documents.texts.values()) raced.documents.write(JSON.parse(text));
  raced.given('OperationStarted', scenario.events.at(-1).data, 'op-1');

  const { type, data, operation } = missedRelease(raced.state)!;
  raced.given(type, data, operation).run();

  expect(raced.story('ApplyStarted', 'OperationFailed')).toEqual(['OperationFailed']);
});

it.each([
  ['team=shop', true],
  ['team==shop, tier!=test', true],
  ['team in (a, shop),!old,tier', true],
  ['team notin (shop)', false],
  ['team=other', false],
  ['constructor', false],
])('reads the label selector %s as kubectl does', (text, matches) => {
  expect(parseLabelSelector(text)({ team: 'shop', tier: 'prod' })).toBe(matches);
});

it.each(['', 'a=b=c', 'a in b'])('refuses the label selector "%s"', (text) => {
  expect(() => parseLabelSelector(text)).toThrow('not a label requirement');
});
