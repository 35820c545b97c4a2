import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { replayOperation } from '../../src/services/audit/replay.js';
import { argo, configMap, job, namespace, service } from '../support/manifests.js';
import { Scenario, seen } from './scenario.js';

const PRUNING = { automated: { prune: true } };
const [kept, old] = [configMap('kept'), configMap('old')];

/** `before` is deployed, and an automated sync to `after` has begun. */
function syncing(before: Manifest[], after: Manifest[], rules?: number): Scenario {
  const scenario = new Scenario(PRUNING);
  scenario.rules = rules ?? scenario.rules;
  scenario.rendered('a1', before).compared().sync().rendered('b2', after);
  scenario.compared(Object.fromEntries(before.map(({ metadata }) => [metadata.name, {}]))).decideApplication();
  return scenario;
}

function decideUntil(scenario: Scenario, type: string): void {
  for (let isDue = false; !isDue;) {
    const { effects } = scenario.decideOperation();
    isDue = effects[0]?.type === type;
    if (!isDue) for (const effect of effects) scenario.answerWell(effect);
  }
}

describe('a prune', () => {
  it('is skipped if the head of the branch renders the object again', () => {
    const scenario = syncing([kept, old], [kept]);
    decideUntil(scenario, 'CheckTarget');

    scenario.rendered('c3', [kept, old]).targetChecked().run();

    expect(scenario.story('PruneStarted', 'PruneSkipped')).toEqual(['PruneSkipped old']);
  });

  it('does not rest on a check from before a restart or a restore', () => {
    const scenario = syncing([kept, old], [kept]);
    decideUntil(scenario, 'CheckTarget');

    scenario.targetChecked().after(30_000);

    expect(scenario.decideOperation().effects).toEqual([{ type: 'CheckTarget' }]);
  });

  it('of a Namespace comes after the others, and after one more look at it', () => {
    const scenario = syncing([kept, old, namespace('data')], [kept]).run();

    expect(scenario.story('TargetChecked', 'ResourceChecked', 'PruneStarted').slice(2)).toEqual([
      'TargetChecked',
      'PruneStarted old',
      'ResourceChecked data',
      'PruneStarted data',
    ]);
  });

  it.each([{ automated: { prune: false } }, { automated: { prune: true, enabled: false } }, {}])(
    'is called off by the policy %j',
    (policy) => {
      const scenario = syncing([kept, old], [kept]);
      decideUntil(scenario, 'CheckTarget');

      expect(scenario.observe(policy).run().story('PruneStarted', 'PruneSkipped')).toEqual(['PruneSkipped old']);
    },
  );

  it('that is refused stops the sync, and is not left to the prune of its Namespace', () => {
    const claim = configMap('claim', {}, { namespace: 'data' });
    const scenario = syncing(
      [kept, claim, namespace('data')],
      [kept, configMap('hook', {}, argo({ hook: 'PreSync' }))],
    );
    const findings = {
      live: seen('claim'),
      facts: { marked: true },
      refusal: { reason: 'Denied', message: 'no', permanent: true },
    };

    scenario.run(({ task }, name) => name === 'claim' && scenario.answer(task, 'ResourceChecked', findings));

    expect(scenario.story('DryRunFailed', 'PruneStarted')).toEqual(['DryRunFailed claim']);
  });

  it('with PruneLast comes after every apply', () => {
    const scenario = new Scenario({ ...PRUNING, syncOptions: ['PruneLast=true'] })
      .rendered('a1', [old])
      .compared()
      .sync();

    scenario.rendered('b2', [kept]).compared({ old: {} }).sync();

    expect(scenario.story('ApplyStarted', 'PruneStarted').slice(1)).toEqual(['ApplyStarted kept', 'PruneStarted old']);
  });

  it('under the first rules has no check of the target', () => {
    expect(syncing([kept, old], [kept], 1).run().story('TargetChecked', 'PruneStarted')).toEqual(['PruneStarted old']);
  });

  it('is replayed from the facts, so a record that deletes against them differs', async () => {
    const { events, documents } = syncing([kept, old], [kept]).run();
    const readBlob = async (digest: string) => Buffer.from(documents.texts.get(digest)!);
    expect(await replayOperation(events, 'op-2', readBlob)).toMatchObject({ verdict: 'match' });

    events.find(({ type }) => type === 'ResourceChecked').data.facts.Prune = 'false';

    expect(await replayOperation(events, 'op-2', readBlob)).toMatchObject({
      difference: { decided: { type: 'PruneSkipped' } },
    });
  });
});

describe('a deletion', () => {
  const hooks = [
    job({ name: 'backup', ...argo({ hook: 'PreDelete' }) }),
    job({ name: 'bye', ...argo({ hook: 'PostDelete' }) }),
  ];
  hooks[1].spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'kept' } }];
  const finalizers = ['resources', 'pre-delete', 'post-delete'].map((name) => `${name}-finalizer.argocd.argoproj.io`);
  function edit(scenario: Scenario, labels: Json): Scenario {
    const { observed } = scenario.state;
    const metadata = { finalizers, labels, deletionTimestamp: '2030-01-01T10:00:00Z' };
    const application = scenario.documents.write({ ...scenario.documents.read(observed!.application), metadata });
    return scenario.given('ApplicationObserved', { ...observed, application });
  }

  it('keeps what its last hook mounts, and runs no hook twice, in a retry or when it starts anew', () => {
    const manifests = [namespace('shop'), kept, service('web'), ...hooks];
    const scenario = new Scenario(PRUNING).rendered('a1', manifests).compared().sync();
    const failure = { reason: 'ServerError', message: 'no', permanent: false };
    const refuseNamespace = ({ type, task }: Json, name: string) =>
      type === 'Write' && name === 'shop' && scenario.answer(task, 'PruneFailed', failure);

    edit(scenario, {}).sync(refuseNamespace).after(60_000).run(refuseNamespace);
    edit(scenario, { edited: 'yes' }).rendered('a1', manifests).sync().sync();

    expect(scenario.story('HookSucceeded')).toHaveLength(2);
    expect(scenario.story('HookSucceeded', 'PruneSucceeded').slice(0, 4)).toEqual([
      'HookSucceeded backup',
      'PruneSucceeded web',
      'HookSucceeded bye',
      'PruneSucceeded kept',
    ]);
    expect(scenario.state.cleanedUp).toBe(true);
  });
});

describe('a refused dry-run', () => {
  const refusal = (reason: string, more: Json = {}) => ({ reason, message: 'no', permanent: true, ...more });
  const present = { live: seen('web'), facts: { marked: true } };
  const hook = configMap('hook', {}, argo({ hook: 'PreSync' }));
  const earlier = configMap('earlier', {}, argo({ 'sync-wave': '-1' }));
  const child = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: { name: 'child' } };

  it.each<[string, Json, Manifest[], Manifest[], string]>([
    ['denied, with nothing before it', { refusal: refusal('Denied') }, [], [], 'DryRunFailed'],
    ['denied, after an earlier wave', { refusal: refusal('Denied') }, [], [earlier], 'DryRunDeferred'],
    ['without its namespace, beside a child', { refusal: refusal('NamespaceMissing') }, [], [child], 'DryRunDeferred'],
    ['for a taken port, beside a prune', { refusal: refusal('Invalid', { taken: true }) }, [old], [], 'DryRunDeferred'],
    ['immutable, after a hook', { ...present, refusal: refusal('Immutable') }, [], [hook], 'DryRunDeferred'],
    ['immutable, after an earlier wave', { ...present, refusal: refusal('Immutable') }, [], [earlier], 'DryRunFailed'],
    ['invalid in itself, after a hook', { refusal: refusal('Invalid') }, [], [hook], 'DryRunFailed'],
    [
      'invalid as a new object too',
      { ...present, refusal: refusal('Invalid'), creationRefusal: refusal('Invalid') },
      [],
      [hook],
      'DryRunFailed',
    ],
  ])('%s', (_, findings, dropped, added, verdict) => {
    const scenario = syncing([kept, ...dropped], [kept, configMap('web'), ...added]);

    scenario.run(
      ({ type, task }, name) =>
        type === 'DryRun' && name === 'web' && scenario.answer(task, 'ResourceChecked', findings),
    );

    expect(scenario.story('DryRunFailed', 'DryRunDeferred')[0]).toBe(`${verdict} web`);
    expect(scenario.story('DryRunFailed', 'DryRunDeferred').at(-1)).toBe('DryRunFailed web');
  });
});
