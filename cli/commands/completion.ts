import type { Command } from 'commander';
import { choice } from '../arguments.ts';
import { completionsFor } from '../completion.ts';
import type { Session } from '../session.ts';

/** Each script only asks `memory __complete`, so it never falls behind the commands. */
const SCRIPTS = {
  bash: `_memory() {
  local IFS=$'\\n'
  COMPREPLY=($(memory __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _memory memory`,
  zsh: `_memory() {
  local -a found
  found=(\${(f)"$(memory __complete -- "\${(@)words[2,CURRENT]}")"})
  (( $#found )) && compadd -a found || _files
}
compdef _memory memory`,
  fish: `function __memory_complete
  set -l partial (commandline -ct)
  memory __complete -- (commandline -opc)[2..] "$partial"
end
complete -c memory -a '(__memory_complete)'`,
};

export function completionCommands(program: Command, session: Session): void {
  program
    .command('completion')
    .description('print a completion script; for example: source <(memory completion bash)')
    .addArgument(choice('<shell>', Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => session.print({ shell, script: SCRIPTS[shell] }, () => SCRIPTS[shell]));

  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .action((words: string[]) => {
      const completions = completionsFor(program, words);
      session.print(completions, () => completions.join('\n'));
    });
}
