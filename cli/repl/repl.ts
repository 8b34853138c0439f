import type { Command } from 'commander';
import { completionsFor } from '../completion.ts';
import { warn } from '../render/notes.ts';
import { counted, fields, plain, styled } from '../render/terminal.ts';
import { Session } from '../session.ts';
import { offeredBy, slashCommandNamed } from '../slash/catalogue.ts';
import { ConsentPoller } from '../tools/consent-poller.ts';
import { Prompt } from './prompt.ts';
import { splitLine } from './split-line.ts';

/** Runs each line as a subcommand. If the input is a pipe, it returns the exit code of the last command that failed. */
export async function runRepl(
  session: Session,
  program: Command,
  runSession: (line: Session) => Promise<number>,
): Promise<number> {
  const { client, project } = await session.open();
  const { activeMemories } = await client.projectStatus({ project });
  let { features } = await client.capabilities({});
  const output = session.wantsJson() ? process.stderr : process.stdout;
  output.write(`Loaded ${activeMemories} memories\nType "help" for available commands, "exit" to quit.\n`);

  const prompt = new Prompt(output, (line) => {
    const words = line.trimStart().split(/\s+/);
    const own = ['exit', 'quit', ...offeredBy(features).map(({ name }) => name)];
    const others = words.length === 1 ? own.filter((word) => word.startsWith(line.trim())) : [];
    return [[...completionsFor(program, words), ...others].map((word) => `${word} `), words.at(-1) ?? ''];
  });
  const { say, ask } = prompt;
  let exitCode = 0;
  /**
   * This is the exit code of a question that was refused for lack of consent. It counts only if the question is never
   * sent.
   */
  let refusalCode = 0;
  /**
   * Polling uses the latest command's session, since a command may have restarted the server or signed in to another.
   */
  let latest = session;

  const consent = new ConsentPoller({
    say,
    status: async () => (await latest.client()).workspaceServices({}),
    inTurn: (work) => prompt.inTurn(work),
    send(line) {
      say(`Sending what you asked before: ${plain(line)}`);
      return runLine(line);
    },
  });

  async function runSlash(name: string, args: string[]): Promise<void> {
    const own = new Session(args, session.options);
    const code = await own.run(async () => {
      const place = await own.open();
      latest = own;
      ({ features } = await place.client.capabilities({}));
      await slashCommandNamed(name, features).run({ say, ask, ...place, session: own, features, consent }, args);
    });
    exitCode = code || exitCode;
  }

  async function runLine(line: string): Promise<void> {
    const [command, ...rest] = wordsOf(line);
    if (command.startsWith('/')) return runSlash(command, rest);
    consent.forget(line);
    const own = new Session([command, ...rest], session.options);
    const code = await runSession(own);
    if (own.failure === 'enrollment_required') {
      [latest, refusalCode] = [own, code];
      consent.keep(line);
      say('Your question is kept, and will be sent once /tools-connect has succeeded.');
    } else exitCode = code || exitCode;
    const offered = command === 'help' && rest.length === 0 ? offeredBy(features) : [];
    if (offered.length > 0)
      say(
        `\nOn this server:\n${fields(Object.fromEntries(offered.map(({ name, description }) => [name, description])))}`,
      );
  }

  for (;;) {
    const line = await prompt.read(styled('cyan', 'memory> ', output));
    if (line === undefined) break;
    const [command] = wordsOf(line);
    if (command === 'exit' || command === 'quit') break;
    if (!command.startsWith('#')) await prompt.inTurn(() => runLine(line.trim()));
  }

  await prompt.inTurn(() => {
    const unsent = consent.stop();
    if (unsent > 0) warn(`Dropped ${counted(unsent, 'kept question')}: the workspace services are not connected.`);
    if (unsent > 0) exitCode ||= refusalCode;
    return Promise.resolve();
  });
  prompt.close();
  return prompt.isTyped ? 0 : exitCode;
}

/** An empty line reads as a comment. */
function wordsOf(line: string): [command: string, ...rest: string[]] {
  const [first = '#', ...rest] = splitLine(line);
  return [first === '?' || first === '/help' ? 'help' : first.toLowerCase(), ...rest];
}
