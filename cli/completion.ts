import type { Command } from 'commander';

/** Returns the completions for the last of these words, for both the shell and the REPL. */
export function completionsFor(program: Command, words: string[]): string[] {
  const [partial = '', previous] = [words.at(-1), words.at(-2)];
  const help = program.createHelp();
  let command = program;
  for (const word of words.slice(0, -1)) command = command.commands.find((child) => child.name() === word) ?? command;

  const options = help.visibleOptions(command);
  const awaitingValue = options.find((option) => option.long === previous && option.required);
  const argumentChoices = command.registeredArguments.flatMap((argument) => argument.argChoices ?? []);
  const names = partial.startsWith('-')
    ? options.flatMap((option) => option.long ?? [])
    : [...help.visibleCommands(command).map((child) => child.name()), ...argumentChoices];
  return (awaitingValue ? (awaitingValue.argChoices ?? []) : names).filter((name) => name.startsWith(partial));
}
