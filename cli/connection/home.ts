import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { makeHome } from '#contracts/make-home';
import { pathSetting } from '#contracts/path-setting';
import { writeStateFile } from '../write-state-file.ts';

export const defaultHome = (): string => join(homedir(), '.team-memory');

export function homeFolder(): string {
  const home = pathSetting('MEMORY_HOME');
  if (!home) return defaultHome();
  // An earlier release took `~` literally. Starting afresh would look as if the memories it stored there were lost.
  const literal = resolve(process.env.MEMORY_HOME!);
  if (literal !== home && existsSync(join(literal, 'data')) && !existsSync(join(home, 'data')))
    throw new ProblemError(
      'invalid_input',
      `MEMORY_HOME means ${home}, but its store is in ${literal}. Stop its server with MEMORY_HOME set to that path and "memory down", move the folder, and check that git has not taken its tokens.`,
    );
  return home;
}

/** Creates the home folder if it is missing, and returns its path. */
export function madeHomeFolder(): string {
  const home = homeFolder();
  makeHome(home);
  return home;
}

/** Returns undefined if the file is missing or is not JSON, since every such file can be made again. */
export function readHomeFile<Content>(name: string): Content | undefined {
  try {
    return JSON.parse(readFileSync(join(homeFolder(), name), 'utf8')) as Content;
  } catch (error) {
    if (error instanceof SyntaxError || hasCode(error, 'ENOENT')) return undefined;
    throw new ProblemError('invalid_input', `${messageOf(error)}. Check that MEMORY_HOME is a folder of your own.`);
  }
}

/** Hooks skip the flush, since their agent waits. A power cut may then leave a file empty, which reads as missing. */
export const UNFLUSHED = { flush: false };

/** These files hold tokens, so only their owner may read them. */
export function writeHomeFile(name: string, content: unknown, options?: { flush: boolean }): void {
  const file = join(madeHomeFolder(), name);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeStateFile(file, JSON.stringify(content), 0o600, options);
}
