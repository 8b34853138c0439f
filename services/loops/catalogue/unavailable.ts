import { ProblemError } from '#contracts';
import { asCode } from '#contracts/markdown';

/**
 * Reads a source that a loop can do without. A failure leaves a note in `missing`, returns null, and is not retried.
 */
export async function unlessUnavailable<Result>(
  missing: Set<string>,
  work: () => Promise<Result>,
): Promise<Result | null> {
  try {
    return await work();
  } catch (error) {
    // A conflict means that the run was stopped, so it must end the step.
    if (!(error instanceof ProblemError) || error.code === 'conflict') throw error;
    missing.add(error.message);
    return null;
  }
}

/** Why a run had no code to read, as a sentence of Markdown. */
export const whyNoCode = ([failure]: Iterable<string>): string =>
  failure
    ? `The repository could not be read: ${asCode(failure)}. Run the loop again once it can be fetched.`
    : 'No repository is connected, or it is empty. Connect one with `memory repos connect URL`.';
