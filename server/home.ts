import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOME_FILES } from '#contracts/embedded';
import { hasCode, ProblemError } from '#contracts/errors';
import { makeHome } from '#contracts/make-home';
import { flushFolder } from '#contracts/flush';
import type { Environment } from '#platform/config';
import { newToken } from '#platform/ids';
import { SETTING_NAMES } from '#platform/settings';
import { parseSettings, type Assignment } from './settings-syntax.ts';

export const ADMIN_TOKEN_FILE = 'admin-token';
export const SECRET_KEY_FILE = 'secret-key';
const SHELL_ONLY = ['MEMORY_HOME', 'MEMORY_TOKEN', 'MEMORY_PROJECT', 'MEMORY_HOOK_TIMEOUT_MS'];

/** Any shell or agent may be the one that starts the server, so settings can also live in a file. The environment wins. */
export function environmentOf(home: string): Environment {
  const saved = Object.fromEntries(savedSettings(home).map(({ name, value }) => [name, value]));
  return { ...saved, ...Object.fromEntries(Object.entries(process.env).filter(([, value]) => value)) };
}

/** Warns of the lines of the settings file that can be read, but will not do what their author expects. */
export function settingsWarnings(home: string): string[] {
  return savedSettings(home).flatMap((assignment) => {
    const warning = warningFor(assignment);
    return warning ? `${HOME_FILES.settings}, line ${assignment.line}: ${warning}` : [];
  });
}

function warningFor({ name, isCutShort }: Assignment): string | undefined {
  if (SHELL_ONLY.includes(name)) return `${name} has no effect in this file. Set it in your shell.`;
  // The runner reads MEMORY_URL.
  if (/^MEMORY_/i.test(name) && !SETTING_NAMES.includes(name) && name !== 'MEMORY_URL')
    return `${name} is not a setting, and is ignored. Check its spelling against docs/configuration.md.`;
  if (isCutShort) return `the value of ${name} ends at its "#". Put it in quotes if the rest belongs to it.`;
}

/**
 * An unreadable line stops the server, since falling back to a default, such as a shorter retention, could erase data.
 */
function savedSettings(home: string): Assignment[] {
  const file = join(home, HOME_FILES.settings);
  if (!existsSync(file)) return [];
  const text = new TextDecoder().decode(readFileSync(file));
  if (text.includes('\0'))
    throw new ProblemError('invalid_input', `${file} is not UTF-8. Save it as UTF-8, and try again.`);
  const { assignments, unreadableLines } = parseSettings(text);
  if (unreadableLines.length === 0) return assignments;
  // The error does not quote the lines, since they may hold keys.
  const lines = unreadableLines.map((line) => `line ${line}`).join(', ');
  throw new ProblemError(
    'invalid_input',
    `Cannot read ${lines} of ${file}. Write NAME=VALUE, close any quote, and begin a comment with #.`,
  );
}

/** Returns a secret that is generated once and kept in the home, for a setting that is unset. */
export function savedSecret(home: string, name: string): string {
  const file = join(home, name);
  if (!existsSync(file)) {
    makeHome(home);
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, `${newToken()}\n`, { mode: 0o600, flush: true });
    try {
      // Unlike an atomic write's rename, a link fails if another replica has already saved its token.
      linkSync(draft, file);
      flushFolder(home);
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, 'utf8').trim();
}
