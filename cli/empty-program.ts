import { Command } from 'commander';
import { VERSION } from '#contracts/version';
import { EXIT_CODES } from './exit-codes.ts';
import { plain } from './render/terminal.ts';
import type { Session } from './session.ts';

/** `memory`, before it has any command. */
export function emptyProgram(session: Session): Command {
  return new Command('memory')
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
}

export function addCommonOptions(command: Command): void {
  command
    .optionsGroup('Common options:')
    .option('--project <name>', "the project (default: MEMORY_PROJECT, else that of the checkout's git remote)")
    .option('--user', 'your private user model, in place of a project')
    .option('--json', 'print one JSON value');
  command.commands.forEach(addCommonOptions);
}
