import { mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { replaceFile } from '#contracts/replace-file';

export const defaultHome = (): string => join(homedir(), '.team-memory');

export function homeFolder(): string {
  return resolve(process.env.MEMORY_HOME || defaultHome());
}

/** Undefined if the file is missing or not JSON: each of these can be made again. */
export function readHomeFile<Content>(name: string): Content | undefined {
  try {
    return JSON.parse(readFileSync(join(homeFolder(), name), 'utf8')) as Content;
  } catch (error) {
    if (error instanceof SyntaxError || hasCode(error, 'ENOENT')) return undefined;
    throw new ProblemError('invalid_input', `${messageOf(error)}. Check that MEMORY_HOME is a folder of your own.`);
  }
}

/** These files hold tokens, so only their owner may read them. */
export function writeHomeFile(name: string, content: unknown): void {
  const file = join(homeFolder(), name);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(content), 0o600);
}
