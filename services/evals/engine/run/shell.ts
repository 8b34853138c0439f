import { runCommand } from '#platform/run-command';

const PLACEHOLDERS = ['suite_dir', 'run_dir', 'workspace', 'prompt_file', 'condition', 'project'] as const;
export type Placeholders = Record<(typeof PLACEHOLDERS)[number], string>;

const PLACEHOLDER = new RegExp(`(?<!\\$)\\{(${PLACEHOLDERS.join('|')})\\}`, 'g');
const SHELL_PIECE = /'[^']*'|"(?:\\[^]|[^"\\])*"|(?:\\[^]|[^'"\\])+/g;
const OUTPUT_KEPT = 500;

export interface ShellOptions {
  cwd: string;
  values: Placeholders;
  environment: Record<string, string>;
  seconds: number;
  signal: AbortSignal;
}

export interface ShellResult {
  /** This is null if the command was ended by a signal or ran out of time. */
  exitCode: number | null;
  /** Says how the command ended, with the end of its output. */
  account: string;
}

const variableOf = (placeholder: string): string => `MEMORY_EVAL_${placeholder.toUpperCase()}`;

/** A placeholder becomes a variable and never its value, so the shell does not read a path or a name as code. */
function withVariables(command: string): string {
  return command.replace(SHELL_PIECE, (piece) =>
    piece.replace(PLACEHOLDER, (_, name: string) => {
      const variable = variableOf(name);
      // The second form is one word both inside and outside double quotes.
      return piece.startsWith("'") ? `'"$${variable}"'` : `\${${variable}+"$${variable}"}`;
    }),
  );
}

export async function runShell(command: string, options: ShellOptions): Promise<ShellResult> {
  const { cwd, values, environment, seconds, signal } = options;
  const variables = Object.fromEntries(Object.entries(values).map(([name, value]) => [variableOf(name), value]));
  const env = { ...process.env, ...environment, ...variables };
  const { exitCode, ending, output } = await runCommand(withVariables(command), {
    cwd,
    env,
    seconds,
    signal,
    kept: OUTPUT_KEPT,
  });
  return { exitCode, account: `\`${command}\` ${ending}${output && `: ${output}`}` };
}
