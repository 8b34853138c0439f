import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hasCode } from '#contracts/errors';

/** This wrapper kills the whole group when descriptor 3 closes, which also happens if this process is killed. */
const KILL_WITH_PARENT = '(cat <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-';

const LAST_OUTPUT_MS = 1000;

export interface CommandOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  seconds: number;
  signal: AbortSignal;
  /** How many characters to keep, from the end of the output. */
  kept: number;
  /** A program, with its arguments, that starts the shell, such as a sandbox. */
  wrapper?: string[];
}

export interface CommandResult {
  /** This is null if the command was ended by a signal or ran out of time. */
  exitCode: number | null;
  ending: string;
  output: string;
}

/**
 * Runs a shell command in its own process group, so that whatever it starts ends with it. It does not use execa, which
 * kills only the child itself and cannot keep just the end of the output.
 */
export async function runCommand(command: string, options: CommandOptions): Promise<CommandResult> {
  const { cwd, env, seconds, signal, kept, wrapper = [] } = options;
  signal.throwIfAborted();
  const child = spawn('sh', ['-c', KILL_WITH_PARENT, 'sh', ...wrapper, 'sh', '-c', command], {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream?.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-kept)));

  const endGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch (error) {
      if (!hasCode(error, 'ESRCH') && !hasCode(error, 'EPERM')) throw error;
    }
  };
  // The pipes are closed too, since a daemon that left the group may still hold them.
  const giveUp = (): void => {
    endGroup();
    for (const stream of child.stdio) stream?.destroy();
  };
  let isLate = false;
  let timer = setTimeout(() => {
    isLate = true;
    giveUp();
  }, seconds * 1000);
  signal.addEventListener('abort', giveUp);
  child.on('exit', () => {
    endGroup();
    clearTimeout(timer);
    timer = setTimeout(giveUp, LAST_OUTPUT_MS);
  });
  try {
    await once(child, 'close');
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
  signal.throwIfAborted();
  const { exitCode, signalCode } = child;
  const killed = isLate ? `ran out of time after ${Math.round(seconds)} s` : `was ended by ${signalCode}`;
  return {
    exitCode,
    ending: exitCode === null ? killed : `exited with ${exitCode}`,
    output: output.trim().toWellFormed(),
  };
}
