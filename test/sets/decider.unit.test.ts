import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Json } from '../../dev/kube-api.js';
import { eventSchemas, type EventType } from '../../src/domain/events/index.js';
import { decideSet } from '../../src/domain/set/decide.js';
import { heldNames } from '../../src/domain/set/deletion.js';
import { evolveSet } from '../../src/domain/set/evolve.js';
import { parseSetSettings } from '../../src/domain/set/settings.js';
import { initialSetState, SET_RULES } from '../../src/domain/set/state.js';
import { MemoryDocuments } from '../domain/scenario.js';

/** A set's stream, on a cluster where every write succeeds. */
class SetScenario {
  readonly state = initialSetState({ namespace: 'argocd', name: 'set' });
  private readonly documents = new MemoryDocuments();
  private answer: string[] | null = [];
  private seconds = 0;

  constructor(
    names: string[],
    private readonly annotations: Json = {},
    settings: Json = {},
  ) {
    const destinations = this.documents.write({ projects: ['default'], clusters: [{ name: 'home', server: 's' }] });
    this.given('ApplicationSetContextObserved', { settings: parseSetSettings(settings), destinations });
    this.observe();
    this.generate(names);
  }

  get names() {
    return Object.keys(this.state.members).sort();
  }

  /** The generators now give these names, or fail. Gives the names that are then deleted. */
  generate(names: string[] | null): string[] {
    this.answer = names;
    this.given('GenerationRequested', { cause: 'webhook' });
    return this.run();
  }

  /** The database is restored, and the watcher records the set's context again. */
  loseEvents(): void {
    const { context } = this.state;
    this.given('EventsLost', { until: this.now() });
    this.given('ApplicationSetContextObserved', context);
  }

  approve(deletionApprovedAt = this.now()): string[] {
    this.observe({ deletionApprovedAt });
    return this.run();
  }

  /** As the API does it. */
  approveJust(applications: { name: string; uid?: string }[]): string[] {
    const withUids = applications.map((one) => ({ uid: this.state.members[one.name]?.live.uid, ...one }));
    this.given('SetDeletionApproved', { applications: withUids });
    return this.run();
  }

  /** The generators fail with this message. Gives the seconds until they are asked again. */
  fail(message: string): number {
    this.given('GenerationFailed', { asOf: this.state.version, reason: 'RenderTemplateParamsError', message });
    const { wakeAt } = decideSet(this.state, this.documents, this.now());
    const seconds = (Date.parse(wakeAt ?? '') - Date.parse(this.now())) / 1000;
    this.seconds += seconds;
    return seconds;
  }

  /** A worker reads an Application at this version, and finds it as the template has it. Gives its comparison. */
  compare(name: string, resourceVersion: string) {
    const live = { ...this.state.members[name]?.live, resourceVersion };
    this.given('GeneratedApplicationsCompared', { applications: [{ name, basis: 'new', live, differences: [] }] });
    return this.state.members[name]?.comparison;
  }

  private now() {
    return new Date(Date.UTC(2030, 0, 1, 0, 0, this.seconds)).toISOString();
  }

  private observe(more: Json = {}) {
    const set = this.documents.write({
      metadata: { annotations: this.annotations },
      spec: { generators: [], template: {} },
    });
    this.given('ApplicationSetObserved', {
      uid: 'set',
      set,
      rules: SET_RULES,
      manager: null,
      changed: [],
      control: 'driven',
      ...more,
    });
  }

  private given(type: string, data: Json) {
    eventSchemas[type as EventType].parse(data);
    this.seconds += 1;
    evolveSet(this.state, { type, data, version: this.state.version + 1, time: this.now() } as Json);
  }

  private run(): string[] {
    const before = this.names;
    for (;;) {
      const { events, effects } = decideSet(this.state, this.documents, this.now());
      if (events.length + effects.length === 0) return before.filter((name) => !this.names.includes(name));
      for (const { type, data } of events) this.given(type, data);
      if (effects[0]?.type === 'Generate') this.answerGenerators();
      for (const { auditId, action, resource } of Object.values(this.state.intents)) {
        const live = { uid: `uid-${this.seconds}`, resourceVersion: String(this.seconds), digest: 'd', owned: true };
        this.given('ApplicationWriteSucceeded', { auditId, action, resource, live: action === 'delete' ? null : live });
      }
    }
  }

  private answerGenerators() {
    const {
      documents,
      answer,
      state: { version: asOf },
    } = this;
    if (!answer) return this.given('GenerationFailed', { asOf, reason: 'RenderTemplateParamsError', message: 'No' });
    const applications = answer.map((name) => ({
      name,
      manifest: documents.write({ name }),
      project: 'default',
      destination: { name: 'home' },
    }));
    this.given('ApplicationsGenerated', {
      asOf,
      parameters: documents.write({}),
      applications: documents.write(applications),
      count: answer.length,
      commits: [],
    });
  }
}

describe('a failure that lasts', () => {
  it('is tried ever less often, even if its message is never the same', () => {
    const set = new SetScenario(['a']);
    const waits = [...'123456789'].map((ms) => set.fail(`no connection after ${ms} ms`));

    expect([waits[0], waits.at(-1)]).toEqual([2, 180]);
  });
});

describe('after etcd is restored from a backup', () => {
  it('takes a comparison with an older version, and does not ask for it for ever', () => {
    expect(new SetScenario(['a']).compare('a', '1')).toMatchObject({ basis: 'new' });
  });
});

describe('the deletion guard', () => {
  it.each([
    ['two of two', 'ab', '', 'ab'],
    ['three of six', 'abcdef', 'abc', 'def'],
    ['three of five', 'abcde', 'ab', ''],
    ['three of three that are renamed', 'abc', 'xyz', ''],
  ])('given %s are dropped', (_, before, after, deleted) => {
    const set = new SetScenario([...before]);

    expect(set.generate([...after])).toEqual([...deleted]);
    expect(set.names).toEqual(expect.arrayContaining([...after]));
  });

  it('holds the new Applications when a rename is reverted', () => {
    const set = new SetScenario([...'abc']);
    set.generate([...'xyz']);

    expect(set.generate([...'abc'])).toEqual([]);
    expect(heldNames(set.state)).toEqual([...'xyz']);
  });

  it("takes its threshold from the settings, and from the set's annotation", () => {
    const settings = {
      'applicationsetcontroller.deletion.threshold.percent': '10',
      'applicationsetcontroller.deletion.threshold.count': '1',
    };

    expect(new SetScenario([...'abcd'], {}, settings).generate([...'abc'])).toEqual([]);
    expect(new SetScenario([...'abc'], { 'synclog.dev/deletion-threshold': '100' }, settings).generate([])).toEqual([
      ...'abc',
    ]);
  });

  it('holds deletions after a gap until they are approved, even with its threshold off', () => {
    const set = new SetScenario([...'abc'], { 'synclog.dev/deletion-threshold': '100' });
    set.loseEvents();

    expect([set.generate([...'ab']), set.generate([...'abd'])]).toEqual([[], []]);
    expect(set.approve()).toEqual(['c']);
    expect(set.generate([...'ab'])).toEqual(['d']);
  });

  it('counts neither an earlier approval, nor one that was dated ahead', () => {
    const set = new SetScenario([...'abc']);
    set.approve('2099-01-01T00:00:00.000Z');

    expect(set.generate([])).toEqual([]);
    expect(set.approve('2099-01-01T00:00:00.000Z')).toEqual([]);
    expect(set.approve('2020-01-01T00:00:00.000Z')).toEqual([]);
    expect(set.approve()).toEqual([...'abc']);
  });

  it('releases only the held Applications that an approval names by their uid', () => {
    const set = new SetScenario([...'abcd']);
    set.generate(['d']);

    expect(set.approveJust([{ name: 'a' }, { name: 'b', uid: 'an earlier one' }, { name: 'd' }])).toEqual(['a']);
    expect(heldNames(set.state)).toEqual(['b', 'c']);
  });

  it('never deletes most of a set unasked, and an approval deletes exactly what waited', () => {
    const names = fc.subarray([...'abcdefgh']);
    const steps = fc.array(fc.oneof({ arbitrary: names, weight: 4 }, fc.constantFrom(null, 'approve' as const)), {
      maxLength: 12,
    });

    fc.assert(
      fc.property(names, steps, (first, rest) => {
        const set = new SetScenario(first);
        let wanted: string[] | null = first;
        for (const step of rest) {
          const [before, held] = [set.names, heldNames(set.state)];
          if (step === 'approve') {
            // While the generators fail, an approval has to wait for them.
            if (wanted) expect(set.approve()).toEqual(held);
            continue;
          }
          wanted = step;
          const deleted = set.generate(step);
          expect(deleted.filter((name) => !step || step.includes(name) || held.includes(name))).toEqual([]);
          expect(deleted.length >= 3 && deleted.length > before.length / 2).toBe(false);
          if (step) expect(set.names).toEqual([...step, ...heldNames(set.state)].sort());
        }
      }),
      { seed: 17, numRuns: 300 },
    );
  });
});
