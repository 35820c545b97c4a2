import { createRequire } from 'node:module';

// It comes with jest.
const { default: Sequencer } = createRequire(import.meta.url)('@jest/test-sequencer');

const LONGEST_FIRST = [
  /test\/(faults\/(workers|outages)|package)/,
  /test\/(web|demo|transport)\/.*\.(e2e|int)\./,
  /\.e2e\./,
  /\.int\./,
  /./,
];

/** On a fresh clone jest knows no durations, and would start the longest files last, with a core left idle. */
export default class LongestFirst extends Sequencer {
  async sort(tests) {
    const rank = ({ path }) => LONGEST_FIRST.findIndex((pattern) => pattern.test(path));
    return (await super.sort(tests)).toSorted((a, b) => rank(a) - rank(b));
  }
}
