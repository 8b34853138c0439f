import { createProgram, withDefaultCommand } from './program.ts';
import { Session, type GlobalOptions } from './session.ts';

/** Runs one command line, reports any failure in words, and gives the exit code. `repl` holds the REPL's own options. */
export function runCommand(args: string[], repl?: GlobalOptions): Promise<number> {
  const session = new Session(args, repl);
  return session.run(() => createProgram(session).parseAsync(withDefaultCommand(args), { from: 'user' }));
}
