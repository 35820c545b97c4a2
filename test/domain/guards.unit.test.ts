import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { replayOperation } from '../../src/services/audit/replay.js';
import { argo, configMap, namespace } from '../support/manifests.js';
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
