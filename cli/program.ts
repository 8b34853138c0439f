import type { Command } from 'commander';
import { agentCommands } from './commands/agent.ts';
import { auditCommand } from './commands/audit.ts';
import { backupCommands } from './commands/backup.ts';
import { completionCommands } from './commands/completion.ts';
import { dreamCommands } from './commands/dream.ts';
import { embeddingCommands } from './commands/embeddings.ts';
import { evalCommands } from './commands/eval.ts';
import { hookCommands } from './commands/hooks.ts';
import { learningCommands } from './commands/learning.ts';
import { loginCommands } from './commands/login.ts';
import { loopCommands } from './commands/loops.ts';
import { mcpCommands } from './commands/mcp.ts';
import { memberCommands } from './commands/members.ts';
import { memoryCommands } from './commands/memories.ts';
import { openCommand } from './commands/open.ts';
import { overviewCommands } from './commands/overview.ts';
import { projectCommands } from './commands/projects.ts';
import { proposalCommands } from './commands/proposals.ts';
import { recallCommands } from './commands/recall.ts';
import { repositoryCommands } from './commands/repositories.ts';
import { serverCommands } from './commands/server.ts';
import { setupCommands } from './commands/setup.ts';
import { shareCommand } from './commands/share.ts';
import { skillCommands } from './commands/skills.ts';
import { tokenCommands } from './commands/tokens.ts';
import { toolCommands } from './commands/tools.ts';
import { transferCommands } from './commands/transfer.ts';
import { tuiCommand } from './commands/tui.ts';
import { usageCommands } from './commands/usage.ts';
import { verifyCommands } from './commands/verify.ts';
import { watcherCommands } from './commands/watcher.ts';
import { addCommonOptions, emptyProgram } from './empty-program.ts';
import type { Session } from './session.ts';

export function createProgram(session: Session): Command {
  const program = emptyProgram(session);

  program.commandsGroup('Remember:');
  memoryCommands(program, session);
  program.commandsGroup('Recall:');
  recallCommands(program, session);
  program.commandsGroup('In and out:');
  transferCommands(program, session);
  program.commandsGroup('Review and look around:');
  proposalCommands(program, session);
  shareCommand(program, session);
  learningCommands(program, session);
  dreamCommands(program, session);
  verifyCommands(program, session);
  overviewCommands(program, session);
  tuiCommand(program, session);
  openCommand(program, session);
  projectCommands(program, session);
  program.commandsGroup('Agents:');
  setupCommands(program, session);
  agentCommands(program, session);
  hookCommands(program, session);
  watcherCommands(program, session);
  toolCommands(program, session);
  program.commandsGroup('Upkeep:');
  loopCommands(program, session);
  repositoryCommands(program, session);
  skillCommands(program, session);
  program.commandsGroup('Measure:');
  usageCommands(program, session);
  evalCommands(program, session);
  program.commandsGroup('Server and access:').helpCommand('help [command]', 'show how to use a command');
  serverCommands(program, session);
  embeddingCommands(program, session);
  backupCommands(program, session);
  loginCommands(program, session);
  tokenCommands(program, session);
  memberCommands(program, session);
  auditCommand(program, session);
  mcpCommands(program, session);
  completionCommands(program, session);

  program.command('repl', { hidden: true }).action(async () => {
    session.refuseInRepl('the prompt');
    session.exitCode = await (await import('./repl/repl.ts')).runRepl(session, program, runSession);
  });
  addCommonOptions(program);
  return program;
}

export function runSession(session: Session): Promise<number> {
  return session.run(() => createProgram(session).parseAsync(withDefaultCommand(session.args), { from: 'user' }));
}

/** With nothing but the common options, `memory` opens the prompt. */
function withDefaultCommand(args: string[]): string[] {
  const isCommon = (arg: string, index: number): boolean =>
    /^--(json$|user$|project(=|$))/.test(arg) || args[index - 1] === '--project';
  return args.every(isCommon) ? ['repl', ...args] : args;
}
