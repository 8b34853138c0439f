import { CommanderError } from 'commander';
import { ERROR_KINDS, messageOf, ProblemError, type ErrorCode } from '#contracts/errors';
import { exitCodeOf, usageError } from './exit-codes.ts';
import { createProgram, withDefaultCommand } from './program.ts';
import { plain, warn } from './render/terminal.ts';
import { Session, type GlobalOptions } from './session.ts';

/** Runs one command line, reports any failure in words, and gives the exit code. `repl` holds the REPL's own options. */
export async function runCommand(args: string[], repl?: GlobalOptions): Promise<number> {
  const session = new Session(args, repl);
  try {
    await createProgram(session).parseAsync(withDefaultCommand(args), { from: 'user' });
    return session.exitCode;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    const { problem } = asProblem(error);
    // Commander has printed its own complaint.
    if (!(error instanceof CommanderError)) warn(plain(problem.detail), 'error');
    if (session.wantsJson() && !session.hasPrinted) session.printJson({ error: problem });
    if (session.exitsOnFailure) process.exit(exitCodeOf(problem.code));
    return exitCodeOf(problem.code);
  }
}

function asProblem(error: unknown): ProblemError {
  if (error instanceof CommanderError) return usageError(error.message.replace(/^error: /, ''));
  // By its code and not by its class: the server's bundle, loaded by `up` and `serve`, has its own copy of that.
  const code =
    error instanceof Error && 'code' in error && Object.hasOwn(ERROR_KINDS, String(error.code))
      ? (error.code as ErrorCode)
      : 'internal';
  return new ProblemError(code, messageOf(error));
}
