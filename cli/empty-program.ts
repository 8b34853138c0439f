import { Command } from 'commander';
import { VERSION } from '#contracts/version';
import { EXIT_CODES } from './exit-codes.ts';
import { plain } from './render/terminal.ts';
import type { Session } from './session.ts';

/** Returns the `memory` program without its commands. */
export const emptyProgram = (session: Session): Command =>
  programNamed('memory', session).description(
    "The memory that a team's coding agents share. With no command, opens a prompt.",
  );

/** `example` is printed at the end of the help, before the exit codes. */
export function programNamed(name: string, session: Session, example = ''): Command {
  const exitCodes = Object.entries(EXIT_CODES).map(([meaning, code]) => `${code} ${meaning}`);
  return new Command(name)
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help to see how to use it.')
    .configureOutput({ outputError: (text, write) => write(plain(text)) })
    .addHelpText('after', `${example && `${example}\n`}\nExit codes: ${exitCodes.join(', ')}.`)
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
