import { createInterface } from 'node:readline';
import type { Dialogue } from './slash/slash.ts';

/** Line editing is left to the terminal, so that Ctrl-C also ends the command while it waits for the server. */
export async function onTerminal(work: (dialogue: Dialogue) => Promise<void>): Promise<void> {
  const lines = createInterface({ input: process.stdin, terminal: false });
  const input = lines[Symbol.asyncIterator]();
  const say = (text: string): void => void process.stdout.write(`${text}\n`);
  const ask = async (question: string): Promise<string | undefined> => {
    process.stdout.write(`${question} `);
    const line = (await input.next()).value as string | undefined;
    if (line === undefined || !process.stdin.isTTY) say('');
    return line;
  };
  await work({ say, ask }).finally(() => lines.close());
}
