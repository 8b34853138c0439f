import { writeFileSync } from 'node:fs';

/** Writes the counts to the file that `.ci/run` names. A test file that cannot be loaded counts as a failure. */
export default class ClosingLine {
  onRunComplete(_contexts, { numPassedTests, numFailedTests, numRuntimeErrorTestSuites, numPendingTests }) {
    if (process.env.TEST_COUNTS_FILE) {
      writeFileSync(
        process.env.TEST_COUNTS_FILE,
        `${numPassedTests} ${numFailedTests + numRuntimeErrorTestSuites} ${numPendingTests}\n`,
      );
    }
  }
}
