import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { subjectOf } from '../../src/domain/application/reconcile-stage.js';
import { renderBasis } from '../../src/domain/setup.js';
import { argo, configMap } from '../support/manifests.js';
import { Scenario, seen } from './scenario.js';

const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const manifests = [configMap('first'), configMap('second', {}, argo({ 'sync-wave': '1' }))];

/** An automated sync that waits for the health of its first wave. */
function waiting(): Scenario {
  const scenario = new Scenario({ automated: {} }).rendered('a1', manifests).compared();
  return scenario.sync((effect) => effect.type === 'Write' && scenario.answerWell(effect, { status: 'Progressing' }));
}

function reasonGiven(scenario: Scenario): string | undefined {
  const { events } = scenario.compared({ first: {} }).decideApplication();
  return events.find(({ type }: Json) => type === 'SyncSuperseded')?.data.message;
}

function renderedAgain(scenario: Scenario, change: (index: Json) => Json, more: Json = {}): Scenario {
  const { state, documents } = scenario;
  return scenario.given('ManifestsRendered', {
    ...state.render,
    asOf: state.version,
    hard: false,
    basis: renderBasis(subjectOf(state, 'argocd')!, ['a1']),
    manifests: documents.write(change(structuredClone(documents.read(state.render!.manifests)))),
    ...more,
  });
}

describe('an automated sync that waits', () => {
  it('gives way to an edit of the Application', () => {
    const scenario = waiting().observe({ automated: { prune: true } });

    expect(reasonGiven(scenario.rendered('a1', manifests))).toBe('Operation superseded by a change to the Application');
  });

  it('blames no edit for a hard refresh that drew other values', () => {
    const scenario = waiting();
    const output = scenario.documents.write({ objects: [], sourceTypes: ['Helm'], unstableFields: [] });

    expect(
      reasonGiven(renderedAgain(scenario, (index) => ({ ...index, entries: [index.entries[0]] }), { output })),
    ).toBe('Operation superseded by a new render of the same revision');
  });

  it("blames no edit for another application's claim on the namespace", () => {
    const scenario = waiting();
    const contestedKeys = [{ field: 'labels', key: 'team', application: 'argocd/other' }];

    expect(reasonGiven(scenario.given('ContextObserved', { ...scenario.state.context, contestedKeys }))).toContain(
      'another application',
    );
  });

  it('goes on when only what is known of a kind has changed', () => {
    const scenario = renderedAgain(waiting(), (index) => {
      index.entries[1].unscoped = true;
      return index;
    });

    expect(reasonGiven(scenario)).toBeUndefined();
  });
});

describe('a deletion that does not end', () => {
  function deleted(finalizers: string[]): Scenario {
    const scenario = new Scenario({ automated: {} })
      .rendered('a1', [configMap('web')])
      .compared()
      .sync();
    const { observed } = scenario.state;
    const document = scenario.documents.read(observed!.application);
    const application = scenario.documents.write({
      ...document,
      metadata: { finalizers, deletionTimestamp: scenario.now },
    });
    return scenario.given('ApplicationObserved', { ...observed, application });
  }

  it('says after a while which resource it waits for, and stops saying so', () => {
    const scenario = deleted([CASCADE]);
    scenario.sync(
      ({ type, task }) =>
        type === 'Write' && scenario.answer(task, 'PruneSucceeded', { live: seen('web', { deleting: true }) }),
    );
    expect(scenario.decideApplication()).toMatchObject({ events: [], wakeAt: '2030-01-01T10:00:10.000Z' });

    scenario.after(10_000).decideApplication();
    expect(scenario.state.conditions.DeletionError?.message).toBe('waiting for deletion of /ConfigMap/web');

    scenario.changed({ group: '', kind: 'ConfigMap', namespace: 'shop', name: 'web' }, null).run().decideApplication();
    expect(scenario.state.conditions).toEqual({});
  });

  it("names another controller's finalizer", () => {
    const scenario = deleted(['example.com/hold']).after(10_000);

    scenario.decideApplication();

    expect(scenario.state.conditions.DeletionError?.message).toContain('example.com/hold');
  });
});
