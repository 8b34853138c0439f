import { Command } from 'commander';
import { VERSION } from '#contracts/version';
import { completionCommands } from './commands/completion.ts';
import { evalCommands } from './commands/eval.ts';
import { mcpCommands } from './commands/mcp.ts';
import { memoryCommands } from './commands/memories.ts';
import { overviewCommands } from './commands/overview.ts';
import { projectCommands } from './commands/projects.ts';
import { proposalCommands } from './commands/proposals.ts';
import { recallCommands } from './commands/recall.ts';
import { serverCommands } from './commands/server.ts';
import { tokenCommands } from './commands/tokens.ts';
import { transferCommands } from './commands/transfer.ts';
import { EXIT_CODES } from './exit-codes.ts';
import { plain } from './render/terminal.ts';
import type { Session } from './session.ts';

export function createProgram(session: Session): Command {
  const program = new Command('memory')
    .description("The memory that a team's coding agents share. With no command, opens a prompt.")
    .version(VERSION)
    .enablePositionalOptions()

    .exitOverride()
    .showHelpAfterError('Add --help to see how to use it.')
    .configureOutput({ outputError: (text, write) => write(plain(text)) })
    .addHelpText(
      'after',
      `\nExit codes: ${Object.entries(EXIT_CODES)
        .map(([meaning, code]) => `${code} ${meaning}`)
        .join(', ')}.`,
    )
    .hook('preAction', (_, command) => session.useOptions(command.optsWithGlobals()));

  program.commandsGroup('Remember:');
  memoryCommands(program, session);
  program.commandsGroup('Recall:');
  recallCommands(program, session);
  program.commandsGroup('In and out:');
  transferCommands(program, session);
  program.commandsGroup('Review and look around:');
  proposalCommands(program, session);
  overviewCommands(program, session);
  projectCommands(program, session);
  program.commandsGroup('Measure:');
  evalCommands(program, session);
  program.commandsGroup('Server and access:').helpCommand('help [command]', 'show how to use a command');
  serverCommands(program, session);
  tokenCommands(program, session);
  mcpCommands(program, session);
  completionCommands(program, session);

  program.command('repl', { hidden: true }).action(async () => {
    session.refuseInRepl('the prompt');
    session.exitCode = await (await import('./repl/repl.ts')).runRepl(session);
  });
  addCommonOptions(program);
  return program;
}

/** With nothing but the common options, `memory` opens the prompt. */
export function withDefaultCommand(args: string[]): string[] {
  const isCommon = (arg: string, index: number): boolean =>
    /^--(json$|user$|project(=|$))/.test(arg) || args[index - 1] === '--project';
  return args.every(isCommon) ? ['repl', ...args] : args;
}

function addCommonOptions(command: Command): void {
  command
    .optionsGroup('Common options:')
    .option('--project <name>', "the project (default: MEMORY_PROJECT, else that of the checkout's git remote)")
    .option('--user', 'your private user model, in place of a project')
    .option('--json', 'print one JSON value');
  command.commands.forEach(addCommonOptions);
}
