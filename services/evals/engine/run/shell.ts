import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hasCode } from '#contracts';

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
  /** Null if it was ended by a signal or ran out of time. */
  exitCode: number | null;
  /** How it ended, with the last of its output. */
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
  signal.throwIfAborted();
  const variables = Object.fromEntries(Object.entries(values).map(([name, value]) => [variableOf(name), value]));
  // In a process group of its own, so that whatever it starts ends with it.
  const child = spawn('sh', ['-c', withVariables(command)], {
    cwd,
    env: { ...process.env, ...environment, ...variables },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let output = '';
  const streams = [child.stdout, child.stderr];
  for (const stream of streams)
    stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-OUTPUT_KEPT)));

  const endGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if (!hasCode(error, 'ESRCH') && !hasCode(error, 'EPERM')) throw error;
    }
  };
  // A daemon that left the group may still hold the pipes.
  const giveUp = (): void => {
    endGroup();
    for (const stream of streams) stream.destroy();
  };
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    giveUp();
  }, seconds * 1000);
  signal.addEventListener('abort', giveUp);
  try {
    await once(child.on('exit', endGroup), 'close');
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
  signal.throwIfAborted();
  const { exitCode, signalCode } = child;
  const killed = isLate ? `ran out of time after ${seconds} s` : `was ended by ${signalCode}`;
  const ending = exitCode === null ? killed : `exited with ${exitCode}`;
  return { exitCode, account: `\`${command}\` ${ending}${output.trim() && `: ${output.trim()}`}` };
}
