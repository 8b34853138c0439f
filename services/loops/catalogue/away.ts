import { ProblemError } from '#contracts';
import { asCode } from '#contracts/markdown';

/** For a source without which there is still a result: if it fails, it leaves a note in `missing` and is not retried. */
export async function unlessAway<Result>(missing: Set<string>, work: () => Promise<Result>): Promise<Result | null> {
  try {
    return await work();
  } catch (error) {
    // A conflict says that the run was stopped.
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
