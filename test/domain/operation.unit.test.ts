import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { replayOperation } from '../../src/services/audit/replay.js';
import { retryDelayMs } from '../../src/domain/operation/retry.js';
import { RULES_VERSION } from '../../src/domain/operation/rules.js';
import { argo, configMap, deployment, job, namespace, widget, widgetDefinition } from '../support/manifests.js';
import { Scenario, seen } from './scenario.js';

const POLICY = { automated: { prune: true, allowEmpty: true }, retry: { limit: 0 } };
const wave = (number: number) => argo({ 'sync-wave': String(number) });
const failure = (reason: string) => ({ reason, message: reason, permanent: false });

function started(manifests: Manifest[], policy: Json = {}, live: Json = {}): Scenario {
  const scenario = new Scenario({ ...POLICY, ...policy }).rendered('a1', manifests).compared(live);
  scenario.decideApplication();
  return scenario;
}

/** Answers the first effect of a type in its own way. */
function once(type: string, answer: (task: number) => unknown) {
  let isUsed = false;
  return (effect: Json) => effect.type === type && !isUsed && (isUsed = true) && answer(effect.task);
}

function replay({ events, documents }: Scenario, operation = 'op-1') {
  return replayOperation(events, operation, async (digest) =>
    documents.texts.has(digest) ? Buffer.from(documents.texts.get(digest)!) : undefined,
  );
}

describe('planning', () => {
  it('moves a Namespace and a CRD ahead of what needs them, and applies them before the rest of that wave', () => {
    const manifests = [
      configMap('plain'),
      widget('example.com', 'one'),
      { ...widgetDefinition('example.com'), metadata: { name: 'crd', ...wave(5) } },
      namespace('shop', wave(9)),
    ];

    expect(started(manifests).run().story('ApplyStarted', 'WaveStarted')).toEqual(
      ['shop', 'crd', 'plain', 'one'].map((name) => `ApplyStarted ${name}`),
    );
  });

  it('gives two hooks with one generateName different names that fit a Job', () => {
    const hook = job({ generateName: `${'x'.repeat(60)}-`, ...argo({ hook: 'PreSync' }) });
    const scenario = started([hook, hook, configMap('web')]);
    scenario.decideOperation();

    const [first, second] = scenario.state.operation!.attempt.tasks.map(({ resource }) => resource.name);
    expect(first).toMatch(/^x+a1-presync-1893492000$/);
    expect(second).toBe(`${first}-2`);
    expect(second.length).toBeLessThanOrEqual(63);
  });
});

describe('failing', () => {
  it('runs all SyncFail hooks together, whatever their waves', () => {
    const alarm = (name: string, number: string) =>
      configMap(name, {}, argo({ hook: 'SyncFail', 'sync-wave': number }));
    const scenario = started([configMap('web'), alarm('first', '1'), alarm('second', '2')]);

    scenario.run(once('Write', (task) => scenario.answer(task, 'ApplyFailed', failure('ServerError'))));

    expect(scenario.story('HookSucceeded')).toEqual(['HookSucceeded first', 'HookSucceeded second']);
  });

  it('gives way at once while its cluster does not answer', () => {
    const scenario = started([configMap('web')]);
    scenario.run(() => scenario.given('ClusterUnreachable', { cluster: 'c', message: 'no answer' }, 'op-1'));

    scenario.given('SyncSuperseded', { basedOn: scenario.state.version, message: 'superseded' }, 'op-1').run();

    expect(scenario.state.lastOperation).toMatchObject({ phase: 'Failed', message: 'superseded' });
  });
});

describe('writing', () => {
  it('reads again after a failed precondition, at the cost of no retry', () => {
    const scenario = started([configMap('web')]);

    scenario.run(once('Write', (task) => scenario.answer(task, 'ApplyFailed', failure('Conflict'))));

    expect(scenario.story('DryRunPassed', 'ApplyStarted')).toEqual([
      'DryRunPassed web',
      'ApplyStarted web',
      'DryRunPassed web',
      'ApplyStarted web',
    ]);
    expect(scenario.state.lastOperation).toMatchObject({ phase: 'Succeeded', attempts: 1 });
  });

  it('never sends an open intent again, but looks at the object', () => {
    const scenario = started([configMap('web')]);
    const effects: string[] = [];

    scenario.run(({ type }) => effects.push(type) && type === 'Write');

    expect(effects).toEqual(['DryRun', 'Write', 'Recover']);
  });

  it('fences off a write of unknown fate that it is not going to repeat', () => {
    const scenario = started([configMap('web')], {}, { web: {} });
    const live = seen('web');
    scenario.run((effect) => {
      if (effect.type === 'DryRun')
        return scenario.answer(0, 'DryRunPassed', { live, differences: ['data'], next: { method: 'ServerSideApply' } });
      if (effect.type !== 'Write' || scenario.state.operation!.stop) return false;
      return scenario.given('TerminateRequested', {}, 'op-1').answer(0, 'ApplyFailed', failure('Unknown'));
    });

    expect(scenario.story('ApplyStarted', 'OperationFailed')).toEqual([
      'ApplyStarted web',
      'ApplyStarted web Fence',
      'OperationFailed',
    ]);
  });

  it("goes on with a wave's other applies after one has failed, and with no later wave", () => {
    const scenario = started([configMap('a'), deployment('b'), configMap('c', {}, wave(1))]);

    scenario.run(once('Write', (task) => scenario.answer(task, 'ApplyFailed', failure('ServerError'))));

    expect(scenario.story('ApplySucceeded', 'OperationFailed')).toEqual(['ApplySucceeded b', 'OperationFailed']);
  });

  it('tries a dry-run that met an unreachable webhook again after the rest of its wave', () => {
    const scenario = started([configMap('a'), deployment('b')]);

    scenario.run(
      once('DryRun', (task) => scenario.answer(task, 'DryRunDeferred', { until: 'OwnApply', message: 'webhook' })),
    );

    expect(scenario.story('DryRunPassed', 'ApplyStarted')).toEqual([
      'DryRunPassed b',
      'ApplyStarted b',
      'DryRunPassed a',
      'ApplyStarted a',
    ]);
  });

  it('waits for a cluster that does not answer without using up a retry, until the attempt times out', () => {
    const scenario = started([configMap('web')]);
    scenario.run(() => scenario.given('ClusterUnreachable', { cluster: 'c', message: 'no answer' }, 'op-1'));
    expect(scenario.decideOperation()).toMatchObject({
      events: [],
      rechecks: [{ type: 'DryRun' }],
      wakeAt: '2030-01-01T10:00:02.000Z',
    });

    scenario.after(3_600_000).run();

    expect(scenario.state.lastOperation?.message).toBe(
      'Operation terminated: the attempt timed out after 3600s (no answer)',
    );
  });
});

describe('waiting', () => {
  it("does not trust a health that the object's controller has not caught up with", () => {
    const scenario = started([deployment('db'), configMap('after', {}, wave(1))]);
    const behind = seen('db', { health: { status: 'Degraded' }, behind: true });
    scenario.run(once('Write', (task) => scenario.answer(task, 'ApplySucceeded', { live: behind, created: true })));
    expect(scenario.state.operation?.attempt.waiting?.message).toBe('waiting for healthy state of apps/Deployment/db');

    scenario
      .changed(scenario.state.operation!.attempt.tasks[0].resource, seen('db', { health: { status: 'Healthy' } }))
      .run();

    expect(scenario.state.lastOperation?.phase).toBe('Succeeded');
  });

  it('gives a pruned object of the last wave five seconds to go, and no more', () => {
    const scenario = new Scenario(POLICY).rendered('a1', [configMap('old')]).compared({ old: { status: 'Synced' } });
    scenario.rendered('b2', []).compared({ old: {} });
    scenario.sync(
      once('Write', (task) => scenario.answer(task, 'PruneSucceeded', { live: seen('old', { deleting: true }) })),
    );
    expect(scenario.after(4_999).run().state.operation?.attempt.waiting?.message).toBe(
      'waiting for deletion of /ConfigMap/old',
    );

    expect(scenario.after(1).run().state.lastOperation?.phase).toBe('Succeeded');
  });

  it.each([
    [{ limit: 3 }, [10_000, 20_000, 40_000, null]],
    [{ limit: -1, backoff: { duration: '1', factor: 10, maxDuration: '2m' } }, [10_000, 100_000, 120_000, 120_000]],
    [{ limit: 1, backoff: { duration: 0 } }, [100, null, null, null]],
    [{}, [null, null, null, null]],
  ])('retries under %j', (retry, delays) => {
    expect([1, 2, 3, 4].map((count) => retryDelayMs(retry, count))).toEqual(delays);
  });
});

describe('replay', () => {
  const succeeded = () => started([configMap('a'), configMap('b')]).run();
  const tamper = (scenario: Scenario) => {
    const passed = scenario.events.find(({ type }) => type === 'DryRunPassed');
    Object.assign(passed, { type: 'DryRunFailed', data: { ...passed.data, ...failure('Invalid') } });
    return scenario.events.find(({ type }) => type === 'ApplyStarted').position;
  };

  it('stops at the first decision that the recorded inputs do not lead to', async () => {
    const scenario = succeeded();
    const position = tamper(scenario);

    expect(await replay(scenario)).toMatchObject({
      verdict: 'differs',
      difference: { position, decided: { type: 'AttemptFailed' } },
    });
  });

  it('neither replays nor drives an operation whose rules are newer than the program', async () => {
    const scenario = new Scenario(POLICY).rendered('a1', [configMap('web')]).compared();
    scenario.rules = RULES_VERSION + 1;
    scenario.decideApplication();

    expect(await replay(scenario)).toMatchObject({ verdict: 'rules-changed' });
    expect(() => scenario.decideOperation()).toThrow('Use a newer synclog');
  });

  const waiting = (rules: number) => {
    const scenario = new Scenario(POLICY).rendered('a1', [deployment('db'), configMap('b', {}, wave(1))]).compared();
    scenario.rules = rules;
    return scenario.sync((effect) => scenario.answerWell(effect, { status: 'Progressing' }));
  };

  it.each([1, RULES_VERSION])('decides by the recorded version of the rules, %d', async (rules) => {
    const scenario = waiting(rules);
    expect(await replay(scenario)).toMatchObject({ verdict: 'match' });

    scenario.events.find(({ type }) => type === 'OperationStarted').data.rules = rules === 1 ? RULES_VERSION : 1;

    expect(await replay(scenario)).toMatchObject({ verdict: 'differs' });
  });

  it('compares codes and data, and no sentence', async () => {
    const scenario = waiting(RULES_VERSION).given('TerminateRequested', {}, 'op-1').run();
    const { documents, events } = scenario;
    const end = events.at(-1).data;
    const withResults = (change: Json) =>
      documents.write(documents.read(end.results).map((result: Json) => ({ ...result, ...change })));
    for (const { data } of events) if (data.message) data.message = 'in other words';
    end.results = withResults({ message: 'in other words' });
    expect(await replay(scenario)).toMatchObject({ verdict: 'match' });

    end.results = withResults({ action: 'pruned' });
    expect(await replay(scenario)).toMatchObject({ difference: { recorded: { type: 'OperationFailed' } } });

    events.find(({ type }) => type === 'OperationWaiting').data.on.reason = 'Hook';
    expect(await replay(scenario)).toMatchObject({ difference: { recorded: { type: 'OperationWaiting' } } });
  });

  it('says which blob it lacks', async () => {
    const scenario = succeeded();
    const { application } = scenario.state.observed!;
    scenario.documents.texts.delete(application);

    expect(await replay(scenario)).toMatchObject({
      verdict: 'incomplete',
      message: expect.stringContaining(application),
    });
  });
});

it('ends, announces each write once after its dry-run, prunes only its inventory and replays, whatever the answers are', async () => {
  const shape = fc.record({
    make: fc.constantFrom(configMap, deployment),
    wave: fc.integer({ min: -1, max: 2 }),
    hook: fc.constantFrom(undefined, undefined, undefined, 'PreSync', 'PostSync', 'SyncFail'),
    dropped: fc.boolean(),
  });
  const luck = fc.array(
    fc.constantFrom(
      'well',
      'well',
      'well',
      'well',
      'Conflict',
      'Unknown',
      'Invalid',
      'crash',
      'Progressing',
      'Degraded',
      'terminate',
    ),
    { maxLength: 40 },
  );

  await fc.assert(
    fc.asyncProperty(fc.array(shape, { minLength: 1, maxLength: 7 }), luck, async (shapes, answers) => {
      const objects = shapes.map(({ make, wave, hook }, index) =>
        make(`r${index}`, {}, argo({ 'sync-wave': String(wave), ...(hook && { hook }) })),
      );
      const dropped = objects
        .filter((_, index) => shapes[index].dropped && !shapes[index].hook)
        .map(({ metadata }) => metadata.name!);
      const inSync = Object.fromEntries(dropped.map((name) => [name, { status: 'Synced' }]));
      const scenario = new Scenario({ ...POLICY, retry: { limit: 1 }, syncOptions: ['CreateNamespace=true'] });
      scenario.rendered('a1', objects).compared(inSync);
      scenario.rendered('b2', [
        configMap('new'),
        ...objects.filter(({ metadata }) => !dropped.includes(metadata.name!)),
      ]);
      scenario.compared(Object.fromEntries(dropped.map((name) => [name, {}]))).decideApplication();

      const pending = [...answers];
      const answer = (effect: Json) => {
        if (effect.type === 'CheckTarget') return false;
        const next = pending.shift() ?? 'well';
        const { intent } = scenario.state.operation!.attempt.tasks[effect.task];
        if (next === 'terminate') scenario.given('TerminateRequested', {}, 'op-1');
        if (next === 'Progressing' || next === 'Degraded') return scenario.answerWell(effect, { status: next });
        if (effect.type === 'DryRun' && next === 'Invalid')
          return scenario.answer(effect.task, 'DryRunFailed', failure(next));
        if (!intent || next === 'well' || next === 'terminate') return false;
        return (
          next === 'crash' || scenario.answer(effect.task, intent.type.replace('Started', 'Failed'), failure(next))
        );
      };
      for (let hours = 0; scenario.run(answer).state.operation; hours++) {
        expect(hours).toBeLessThan(4);
        scenario.after(3_600_000);
      }

      const intents = scenario.events.filter(({ type, data }) => data.auditId && type.endsWith('Started'));
      const outcomes = scenario.events.filter(({ type, data }) => data.auditId && !type.endsWith('Started'));
      expect(new Set(intents.map(({ data }) => data.auditId)).size).toBe(intents.length);
      expect(outcomes.map(({ data }) => data.auditId).sort()).toEqual(intents.map(({ data }) => data.auditId).sort());
      for (const { type, data, version } of intents.filter((intent) => !intent.data.purpose)) {
        const before = scenario.events
          .slice(0, version - 1)
          .findLast(
            (event) =>
              event.data.task === data.task && event.data.attempt === data.attempt && event.type !== 'DryRunDeferred',
          );
        expect(before.type).toBe('DryRunPassed');
        if (type === 'PruneStarted') expect(dropped).toContain(data.resource.name);
      }
      expect(await replay(scenario)).toMatchObject({ verdict: 'match' });
    }),
    { seed: 20260105, numRuns: 80 },
  );
});
