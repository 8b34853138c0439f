import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { describeBytes, LIMITS } from '#contracts/limits';
import { usageError } from './exit-codes.ts';
import type { Session } from './session.ts';

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value.trim())) throw new InvalidArgumentError('Give a whole number.');
  return Number(value);
}

export function trueOrFalse(value: string): boolean {
  if (!/^(true|false)$/i.test(value)) throw new InvalidArgumentError('Give true or false.');
  return value.toLowerCase() === 'true';
}

export function decimal(value: string): number {
  if (!/^\d*\.?\d+$/.test(value.trim())) throw new InvalidArgumentError('Give a number such as 0.8.');
  return Number(value);
}

/** Collects values across commas and repeats, so `--tags a,b --tags c` yields three. */
export function commaList(value: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...value
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean),
  ];
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Lets a command end in free text, so that "never push with --force" is not parsed for options. */
export function takingText(command: Command): Command {
  return command.allowUnknownOption().helpOption('--help');
}

/** Parses options only before and after the text, so that "pip install --user x" is stored whole. */
export function keepingTextWhole(command: Command): Command {
  const parseOptions = command.parseOptions.bind(command);
  command.parseOptions = (args) => {
    const afterOptions = (from: number): number => {
      const option = command.options.find(({ long }) => long === args[from]?.split('=')[0]);
      return option ? afterOptions(from + (option.required && !args[from]?.includes('=') ? 2 : 1)) : from;
    };
    // The text starts after the other arguments, such as an id.
    const start = command.registeredArguments.slice(1).reduce((from) => afterOptions(from + 1), afterOptions(0));
    if (start >= args.length || args[start] === '--' || args.at(-1) === '--help') return parseOptions(args);
    let end = start + 1;
    while (end < args.length && afterOptions(end) < args.length) end++;
    refuseMistypedOption(command, args.slice(start, end));
    const options = parseOptions([...args.slice(0, start), ...args.slice(end)]);
    return { operands: [...options.operands, ...args.slice(start, end)], unknown: options.unknown };
  };
  return command;
}

/** After quoted text, any unknown flag is an error. Among bare words, only a near miss of a real option is. */
function refuseMistypedOption(command: Command, [first = '', ...rest]: string[]): void {
  for (const flag of rest.flatMap((word) => /^--[a-z][\w-]{0,40}(?==|$)/i.exec(word) ?? [])) {
    const near = command.options.find(
      ({ long = '' }) => long !== flag && editDistance(long, flag) <= (long.length > 8 ? 2 : 1),
    );
    if (near || /\s/.test(first))
      throw usageError(
        `Unknown option ${flag}.${near ? ` Did you mean ${near.long}?` : ''} If it is part of the text, put all the text in quotes, and the options after it.`,
      );
  }
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (const [i, letter] of [...a].entries()) {
    const next = [i + 1];
    for (const [j, other] of [...b].entries())
      next.push(Math.min(row[j + 1]! + 1, next[j]! + 1, row[j]! + Number(letter !== other)));
    row = next;
  }
  return row.at(-1)!;
}

/** Joins the words. An unknown option before any text is far more likely a typo than the text's start. */
export function textOf(words: string[], session: Session): string {
  const [first = ''] = words;
  if (/^--?[a-z][\w-]*(=\S*)?$/i.test(first) && !session.args.includes('--')) {
    throw usageError(
      `Unknown option ${first}. Add --help to see the options, or put -- before text that starts with a dash.`,
    );
  }
  return words.join(' ');
}

/** Returns the joined words, or standard input if the only word is `-`. */
export async function textOrInput(words: string[], session: Session): Promise<string> {
  if (words.length !== 1 || words[0] !== '-') return textOf(words, session);
  session.refuseInRepl('a command that reads standard input');
  return readInput();
}

export async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > LIMITS.memoryBytes + 8)
      throw usageError(
        `The input is too long: a memory may be at most ${describeBytes(LIMITS.memoryBytes)}. Split it into several.`,
      );
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)).replaceAll('\r\n', '\n').trimEnd();
  } catch {
    throw usageError('The input is not UTF-8 text. Convert it to UTF-8.');
  }
}

export const limitOption = (byDefault = 50): Option =>
  new Option('--limit <n>', `default: ${byDefault}`).argParser(wholeNumber);
export const cursorOption = (): Option => new Option('--cursor <cursor>', 'go on from an earlier page');

export function choice(name: string, choices: readonly string[]): Argument {
  return new Argument(name).choices(choices);
}

export function portNumber(value: string): number {
  if (wholeNumber(value) > 65535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(value);
}
