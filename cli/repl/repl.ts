import { createInterface } from 'node:readline';
import { completionsFor } from '../completion.ts';
import { readHomeFile, writeHomeFile } from '../connection/home.ts';
import { createProgram } from '../program.ts';
import { styled } from '../render/terminal.ts';
import { runCommand } from '../run.ts';
import type { Session } from '../session.ts';
import { splitLine } from './split-line.ts';

const HISTORY_FILE = 'history.json';
const HISTORY_LINES = 500;
/** These carry a memory's text or a token. On disk they would outlast both redaction and a purge. */
const NOT_SAVED = /^\s*(?:memory\s+)?(?:add|edit|purge|login|proposals)\b/i;

/** Runs each line as the subcommand of the same name. Fed from a pipe, it gives the exit code of the last that failed. */
export async function runRepl(session: Session): Promise<number> {
  const { client, project } = await session.open();
  const { activeMemories } = await client.projectStatus({ project });
  const output = session.wantsJson() ? process.stderr : process.stdout;
  output.write(`Loaded ${activeMemories} memories\nType "help" for available commands, "exit" to quit.\n`);

  const isTyped = process.stdin.isTTY && output.isTTY;
  const program = createProgram(session);
  const lines = createInterface({
    input: process.stdin,
    output,
    terminal: isTyped,
    prompt: styled('cyan', 'memory> ', output),
    history: isTyped ? readHomeFile<string[]>(HISTORY_FILE) : undefined,
    historySize: HISTORY_LINES,
    completer: (line: string): [string[], string] => {
      const words = line.trimStart().split(/\s+/);
      const leaving = words.length === 1 ? ['exit', 'quit'].filter((word) => word.startsWith(line.trim())) : [];
      return [[...completionsFor(program, words), ...leaving].map((word) => `${word} `), words.at(-1) ?? ''];
    },
  });
  lines.on('history', (history) =>
    writeHomeFile(
      HISTORY_FILE,
      history.filter((line) => !NOT_SAVED.test(line)),
    ),
  );
  let [exitCode, isOpen, isBusy] = [0, true, false];
  lines.on('close', () => (isOpen = false));
  lines.on('SIGINT', () => {
    if (isBusy) process.exit(130);
    if (!lines.line) return lines.close();
    lines.write(null, { ctrl: true, name: 'e' });
    lines.write(null, { ctrl: true, name: 'u' });
  });

  lines.prompt();
  for await (const line of lines) {
    if (!isTyped) output.write('\n');
    const words = splitLine(line);
    if (words[0] === 'memory') words.shift();
    const [first = '#', ...rest] = words;
    const command = first === '?' ? 'help' : first.toLowerCase();
    if (command === 'exit' || command === 'quit') break;
    if (!command.startsWith('#')) {
      isBusy = true;
      exitCode = (await runCommand([command, ...rest], session.options)) || exitCode;
      isBusy = false;
    }
    if (isOpen) lines.prompt();
    else if (!isTyped) output.write(lines.getPrompt());
  }
  if (!isOpen) output.write('\n');
  lines.close();
  process.stdin.destroy();
  return isTyped ? 0 : exitCode;
}
