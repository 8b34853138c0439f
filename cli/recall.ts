import { recallCommands } from './commands/recall.ts';
import { addCommonOptions, emptyProgram } from './empty-program.ts';
import { Session } from './session.ts';

/** Runs a command line that starts with one of the recall commands, and gives the exit code. */
export function runRecall(args: string[]): Promise<number> {
  const session = new Session(args);
  const program = emptyProgram(session);
  recallCommands(program, session);
  addCommonOptions(program);
  return session.run(() => program.parseAsync(args, { from: 'user' }));
}
