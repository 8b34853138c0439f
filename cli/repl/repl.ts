import { clearLine, createInterface, cursorTo } from 'node:readline';
import { completionsFor } from '../completion.ts';
import { readHomeFile, writeHomeFile } from '../connection/home.ts';
import { createProgram } from '../program.ts';
import { fields, styled } from '../render/terminal.ts';
import { runCommand } from '../run.ts';
import { Session } from '../session.ts';
import { offeredBy, slashCommandNamed } from '../slash/catalogue.ts';
import type { Dialogue } from '../slash/slash.ts';
import { splitLine } from './split-line.ts';

const HISTORY_FILE = 'history.json';
const HISTORY_LINES = 500;
/** These carry a memory's text or a token. On disk they would outlast both redaction and a purge. */
const NOT_SAVED = /^\s*(?:memory\s+)?(?:add|edit|purge|login|proposals)\b/i;

/** Runs each line as the subcommand of the same name. Fed from a pipe, it gives the exit code of the last that failed. */
export async function runRepl(session: Session): Promise<number> {
  const { client, project } = await session.open();
  const { activeMemories } = await client.projectStatus({ project });
  let { features } = await client.capabilities({});
  const output = session.wantsJson() ? process.stderr : process.stdout;
  output.write(`Loaded ${activeMemories} memories\nType "help" for available commands, "exit" to quit.\n`);

  const isTyped = process.stdin.isTTY && output.isTTY;
  const program = createProgram(session);
  const prompt = styled('cyan', 'memory> ', output);
  const lines = createInterface({
    input: process.stdin,
    output,
    terminal: isTyped,
    prompt,
    history: isTyped ? readHomeFile<string[]>(HISTORY_FILE) : undefined,
    historySize: HISTORY_LINES,
    completer: (line: string): [string[], string] => {
      const words = line.trimStart().split(/\s+/);
      const own = ['exit', 'quit', ...offeredBy(features).map(({ name }) => name)];
      const others = words.length === 1 ? own.filter((word) => word.startsWith(line.trim())) : [];
      return [[...completionsFor(program, words), ...others].map((word) => `${word} `), words.at(-1) ?? ''];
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

  const input = lines[Symbol.asyncIterator]();
  const nextLine = async (text: string): Promise<string | undefined> => {
    lines.setPrompt(text);
    if (isOpen) lines.prompt();
    else if (!isTyped) output.write(text);
    const line = (await input.next()).value as string | undefined;
    if (!isTyped || line === undefined) output.write('\n');
    return line;
  };
  const dialogue: Dialogue = {
    ask: (question) => nextLine(`${question} `),
    say(text) {
      const interrupts = isTyped && isOpen && !isBusy;
      if (interrupts) clearLine(output, 0);
      if (interrupts) cursorTo(output, 0);
      output.write(`${text}\n`);
      if (interrupts) lines.prompt(true);
    },
  };
  const runSlash = (name: string, args: string[]): Promise<number> => {
    const own = new Session(args, session.options);
    return own.run(async () => {
      const place = await own.open();
      ({ features } = await place.client.capabilities({}));
      await slashCommandNamed(name, features).run({ ...dialogue, ...place, session: own, features }, args);
    });
  };

  for (let line; (line = await nextLine(prompt)) !== undefined;) {
    const words = splitLine(line);
    if (words[0] === 'memory') words.shift();
    const [first = '#', ...rest] = words;
    const command = first === '?' || first === '/help' ? 'help' : first.toLowerCase();
    if (command === 'exit' || command === 'quit') break;
    if (!command.startsWith('#')) {
      isBusy = true;
      exitCode =
        (await (command.startsWith('/') ? runSlash(command, rest) : runCommand([command, ...rest], session.options))) ||
        exitCode;
      const offered = command === 'help' && rest.length === 0 ? offeredBy(features) : [];
      if (offered.length > 0)
        dialogue.say(
          `\nOn this server:\n${fields(Object.fromEntries(offered.map(({ name, description }) => [name, description])))}`,
        );
      isBusy = false;
    }
  }

  lines.close();
  process.stdin.destroy();
  return isTyped ? 0 : exitCode;
}
