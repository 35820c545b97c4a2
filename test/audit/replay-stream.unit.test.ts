import { expect, it } from '@jest/globals';
import { basedOnVersion, decision } from '../../src/domain/decision.js';
import { replayStream } from '../../src/services/audit/replay.js';
import { MemoryDocuments } from '../domain/scenario.js';

/** Answers each request with a plan that names a blob of its own. */
function decider(message = 'asked', size = 1): any {
  return {
    initialState: () => ({ version: 0, asked: 0, answered: 0 }),
    foldedDocuments: () => [],
    documents: () => [],
    evolve(state, { type, version }) {
      state.version = version;
      state[type === 'TerminateRequested' ? 'asked' : 'answered'] += 1;
    },
    decide({ version, asked, answered }, documents) {
      const plan = documents.write({ part: documents.write({ asked, size }) });
      const data = { attempt: asked, plan, tasks: 0, revisions: [], message };
      return decision({ events: asked > answered ? [basedOnVersion(version, { type: 'PlanCreated', data })] : [] });
    },
  };
}

function recorded() {
  const rules = decider();
  const state = rules.initialState();
  const documents = new MemoryDocuments();
  const events: any[] = [];
  const append = (draft) => {
    const version = events.length + 1;
    events.push({ ...draft, stream: 'a', position: version, version, schema: 1, time: '2030-01-01T10:00:00.000Z' });
    rules.evolve(state, events.at(-1));
  };
  for (let round = 0; round < 2; round++) {
    append({ type: 'TerminateRequested', data: {} });
    rules.decide(state, documents).events.forEach(append);
  }
  const readBlob = async (digest) =>
    documents.texts.has(digest) ? Buffer.from(documents.texts.get(digest)!) : undefined;
  return { events, documents, readBlob };
}

it('matches, however the messages are worded', async () => {
  const { events, readBlob } = recorded();

  const replay = await replayStream(decider('reworded'), events, readBlob);

  expect(replay).toMatchObject({ verdict: 'match', decisions: 2 });
  expect(replay.steps.map(({ kind }) => kind)).toEqual(['input', 'decision', 'input', 'decision']);
});

it('finds a difference inside a blob', async () => {
  const { events, readBlob } = recorded();

  const replay = await replayStream(decider('asked', 2), events, readBlob);

  expect(replay).toMatchObject({ verdict: 'differs', difference: { position: 2 } });
});

it('does not take a missing event or blob, or newer rules, for a difference', async () => {
  const { events, documents, readBlob } = recorded();
  const verdict = async (rules, given) => (await replayStream(rules, given, readBlob)).verdict;

  expect(await verdict(decider(), events.slice(1))).toBe('incomplete');
  expect(await verdict({ ...decider(), unknownRules: () => 'too new' }, events)).toBe('rules-changed');
  documents.texts.delete(events[1].data.plan);
  expect(await verdict(decider(), events)).toBe('incomplete');
});
