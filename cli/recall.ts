import { recallCommands } from './commands/recall.ts';
import { addCommonOptions, emptyProgram } from './empty-program.ts';
import { Session } from './session.ts';

/** Runs one of the recall commands, and returns the exit code. */
export function runRecall(args: string[]): Promise<number> {
  const session = new Session(args);
  const program = emptyProgram(session);
  recallCommands(program, session);
  addCommonOptions(program);
  return session.run(() => program.parseAsync(args, { from: 'user' }));
}
