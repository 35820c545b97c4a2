/** Ends jest's summary with one plain line. A file that could not be run counts as a failure. */
export default function printTotals(results) {
  const failed = results.numFailedTests + results.numRuntimeErrorTestSuites;
  const skipped = results.numPendingTests > 0 ? `, ${results.numPendingTests} skipped` : '';
  console.error(`${results.numPassedTests} passed, ${failed} failed${skipped}`);
  return results;
}
