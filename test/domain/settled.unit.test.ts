import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { argo, configMap, widget, widgetDefinition } from '../support/manifests.js';
import { Scenario, seen } from './scenario.js';

const AUTOMATED = { automated: { prune: true }, retry: { limit: 1 }, syncOptions: ['CreateNamespace=true'] };
const same = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'same' };
const PROGRESSING = { status: 'Progressing' };
const wave = (number: number) => argo({ 'sync-wave': String(number) });

function synced(manifests: Manifest[], syncPolicy: Json = AUTOMATED): Scenario {
  const scenario = new Scenario(syncPolicy).rendered('a1', [...manifests, configMap('edited')]).compared();
  return scenario.sync();
}

/** Starts the sync of a commit that changes `edited`, and gives the names that it dry-runs until it ends or waits. */
function checkedByCommit(scenario: Scenario, manifests: Manifest[], live: Json = {}, answer?: Json): string[] {
  const checked: string[] = [];
  scenario.rendered('b2', [...manifests, configMap('edited', { key: 'new' })]).compared({ edited: {}, ...live });
  scenario.sync((effect, name) => {
    if (effect.type === 'DryRun') checked.push(name);
    return answer?.(effect, name);
  });
  return checked;
}

describe('an automated sync', () => {
  it('checks only what a commit has changed, and lists the rest as unchanged', () => {
    const scenario = synced([configMap('same')]);

    expect(checkedByCommit(scenario, [configMap('same')])).toEqual(['edited']);

    const results = scenario.documents.read(scenario.state.lastOperation!.results);
    expect(results.map(({ resource, action }: Json) => `${resource.name} ${action}`)).toEqual([
      'edited created',
      'same unchanged',
    ]);
  });

  it('checks an object that only a comparison has found Synced', () => {
    const scenario = synced([configMap('same')]);
    const labelled = seen('same', { digest: 'labelled' });
    scenario.changed(same, labelled).compared({ same: { status: 'Synced', live: labelled } });

    expect(checkedByCommit(scenario.after(60_000), [configMap('same')])).toContain('same');
  });

  it.each([
    [14_000, true],
    [16_000, false],
  ])('%i ms after a recorded change, fears one that the watcher holds back: %s', (milliseconds, isChecked) => {
    const scenario = synced([configMap('same')]).changed(same, seen('same', { health: { status: 'Healthy' } }));

    expect(checkedByCommit(scenario.after(milliseconds), [configMap('same')]).includes('same')).toBe(isChecked);
  });

  it('checks an object that changes while it runs', () => {
    const scenario = synced([configMap('same')]);
    const edit = (effect: Json, name: string) =>
      void (effect.type === 'Write' && name === 'edited' && scenario.changed(same, seen('same', { digest: 'x' })));

    expect(checkedByCommit(scenario, [configMap('same')], {}, edit)).toEqual(['edited', 'same']);
  });

  it('checks an object that changes between its start and its plan', () => {
    const scenario = synced([configMap('same')]);
    scenario.rendered('b2', [configMap('same'), configMap('edited', { key: 'new' })]).compared({ edited: {} });
    scenario.decideApplication();

    scenario.changed(same, null).run();

    expect(scenario.story('ApplyStarted').slice(-2)).toEqual(['ApplyStarted edited', 'ApplyStarted same']);
  });

  it('checks everything in a retry', () => {
    const scenario = synced([configMap('same')]);
    const refuse = ({ task }: Json) =>
      scenario.answer(task, 'DryRunFailed', { reason: 'Invalid', message: 'no', permanent: false });
    checkedByCommit(scenario, [configMap('same')], {}, refuse);

    scenario.after(60_000).run();

    expect(scenario.story('DryRunPassed').slice(-3)).toEqual(
      ['shop', 'edited', 'same'].map((n) => `DryRunPassed ${n}`),
    );
  });

  it('checks a later wave after a wait', () => {
    const manifests = [configMap('same', {}, wave(1))];
    const scenario = synced(manifests);
    const isSlow = (effect: Json) => effect.type === 'Write' && scenario.answerWell(effect, PROGRESSING);
    expect(checkedByCommit(scenario, manifests, {}, isSlow)).toEqual(['edited']);

    scenario.changed({ ...same, name: 'edited' }, seen('edited')).run();

    expect(scenario.story('DryRunPassed').at(-1)).toBe('DryRunPassed same');
  });

  it.each([
    ['before another wave', -1, true],
    ['in the only wave', 0, false],
  ])('reads an unhealthy object %s: %s', (_where, number, isChecked) => {
    const manifests = [configMap('same', {}, wave(number))];
    const scenario = synced(manifests).changed(same, seen('same', { health: PROGRESSING }));

    expect(checkedByCommit(scenario.after(60_000), manifests).includes('same')).toBe(isChecked);
  });

  it('checks an object that every sync makes anew', () => {
    const manifests = [configMap('same', {}, argo({ 'sync-options': 'Force=true,Replace=true' }))];

    expect(checkedByCommit(synced(manifests), manifests)).toContain('same');
  });

  it('checks the objects of a CRD that it changes', () => {
    const group = 'example.com';
    const scenario = synced([widgetDefinition(group), widget(group, 'same')]);
    const changed = [widgetDefinition(group, { versions: ['v1', 'v2'] }), widget(group, 'same')];

    expect(checkedByCommit(scenario, changed, { [`widgets.${group}`]: {} })).toContain('same');
  });

  it('never prunes an unchanged object under the name of another API group', () => {
    const twin = { ...configMap('same'), apiVersion: 'old.example.com/v1' };
    const scenario = synced([configMap('same'), twin]);
    const isThere = (effect: Json, name: string) =>
      name === 'same' &&
      scenario.state.operation!.attempt.tasks[effect.task].type === 'Apply' &&
      scenario.answer(effect.task, 'DryRunPassed', { live: seen('same'), differences: [], next: null });

    checkedByCommit(scenario, [configMap('same')], { same: {} }, isThere);

    expect(scenario.story('PruneStarted', 'PruneSkipped')).toEqual(['PruneSkipped same']);
  });
});

it('a requested sync checks everything', () => {
  const scenario = synced([configMap('same')]);
  const request = scenario.documents.write({ operation: { sync: {} } });

  scenario.given('SyncRequested', { trigger: 'manual', request }, 'by-hand').decideApplication();

  const inventory = scenario.documents.read(scenario.state.operation!.started.inventory);
  expect(inventory.map(({ settled }: Json) => settled)).toEqual([undefined, undefined]);
});
