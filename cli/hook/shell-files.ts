import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { parse } from 'shell-quote';

export interface FileRead {
  file: string;
  /** This is absent if the whole file is read. */
  lines?: { from: number; to: number };
}

const READERS =
  /^(?:cat|bat|tac|nl|less|more|head|tail|sed|awk|grep|egrep|rg|ag|get-content|gc|type|select-string)(?:\.exe)?$/i;
const GIT_READERS = ['show', 'diff', 'blame', 'log', 'grep'];
const SHELLS = /^(?:ba|z|da)?sh$/;
const WRAPPER = /^(?:\w+=.*|sudo|env|command|time)$/;
const IN_PLACE = { programs: /^(?:g?sed|perl|ruby)$/, option: /^(?:-[A-Za-z0]{0,3}i|--in-place)/ };
const SED_LINES = /^(\d+),(\d+)p$/;
const LONGEST_COMMAND = 10_000;

interface SimpleCommand {
  name: string;
  args: string[];
  /** The files that its output is redirected to. */
  targets: string[];
  folder: string;
}

/**
 * Returns the files that a shell command prints. Any argument that is a file counts, so no program's options need to be
 * known.
 */
export function filesReadBy(command: string, cwd: string): FileRead[] {
  return commandsIn(command, cwd).flatMap(({ name, args, folder }) => {
    if (!READERS.test(name) && !(name === 'git' && GIT_READERS.includes(args[0] ?? ''))) return [];
    const [, from, to] = (name === 'sed' && args.map((arg) => SED_LINES.exec(arg)).find(Boolean)) || [];
    const lines = from ? { from: Number(from), to: Number(to) } : undefined;
    return filesAmong(args, folder).map((file) => ({ file, lines }));
  });
}

/** Returns the existing files that a shell command changes in place or overwrites. */
export function filesEditedBy(command: string, cwd: string): string[] {
  return commandsIn(command, cwd).flatMap(({ name, args, targets, folder }) => {
    const isInPlace = name === 'tee' || (IN_PLACE.programs.test(name) && args.some((arg) => IN_PLACE.option.test(arg)));
    return filesAmong([...targets, ...(isInPlace ? args : [])], folder);
  });
}

const filesAmong = (words: string[], folder: string): string[] =>
  words.map((word) => resolve(folder, word)).filter(isFile);

function commandsIn(command: string, cwd: string): SimpleCommand[] {
  let folder = cwd;
  return simpleCommands(command).flatMap(({ words, targets }) => {
    const start = words.findIndex((word) => !WRAPPER.test(word));
    const [program = '', ...args] = words.slice(Math.max(0, start));
    const name = basename(program);
    if (name === 'cd') folder = resolve(folder, args[0] ?? '');
    const isNested = SHELLS.test(name) && /^-\w*c$/.test(args[0] ?? '');
    return isNested ? commandsIn(args.slice(1).join(' '), folder) : { name, args, targets, folder };
  });
}

/** Splits a list or a pipeline into its commands, and stops at the first here-document. */
function simpleCommands(command: string): { words: string[]; targets: string[] }[] {
  const commands: ReturnType<typeof simpleCommands> = [];
  const [script = ''] = command.slice(0, LONGEST_COMMAND).split(/<<-?\s*['"]?\w/, 1);
  for (const line of script.replaceAll('\\\n', ' ').split('\n')) {
    commands.push({ words: [], targets: [] });
    let isTarget = false;
    for (const token of tokensOf(line)) {
      const operator = typeof token === 'object' && 'op' in token ? token.op : undefined;
      if (typeof token === 'string') commands.at(-1)![isTarget ? 'targets' : 'words'].push(token);
      else if (operator && !/^(?:[<>]|glob)/.test(operator)) commands.push({ words: [], targets: [] });
      isTarget = !!operator?.startsWith('>');
    }
  }
  return commands;
}

function tokensOf(line: string): ReturnType<typeof parse> {
  try {
    return parse(line, (name) => `$${name}`);
  } catch {
    // The line is either invalid for the shell too, or has a substitution that names no file.
    return [];
  }
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    // A word such as a pattern or a script may not be a valid path.
    return false;
  }
}
