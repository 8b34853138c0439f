import { writeFileSync } from 'node:fs';

/** Leaves the counts where `.ci/run` asks for them. A file of tests that cannot be loaded is a failure too. */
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
