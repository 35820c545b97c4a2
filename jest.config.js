const shared = {
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  testRunner: '<rootDir>/test/support/runner.js',
  transform: { '\\.ts$': '@swc/jest' },
};

// The tier is in a test's file name: unit needs nothing, int needs real servers or programs, e2e runs the built program.
export default {
  testTimeout: 120_000,
  // Tests mostly wait for servers, so three run at once even on two cores. More crowd the shared servers.
  maxWorkers: 3,
  testSequencer: '<rootDir>/test/support/sequencer.js',
  // Jest cannot unload ES modules: a worker grows with each file until it is replaced.
  workerIdleMemoryLimit: '1GB',
  testResultsProcessor: '<rootDir>/test/support/print-totals.js',
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  projects: ['unit', 'int', 'e2e'].map((tier) => ({
    ...shared,
    displayName: tier,
    roots: ['<rootDir>/test'],
    testMatch: [`**/*.${tier}.test.ts`],
  })),
};
