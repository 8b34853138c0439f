import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { ProblemError } from './errors.ts';

/** Matches what a shell would expand at the start of a path: `~`, `~NAME`, `$NAME`, `${NAME}` or `%NAME%`. */
const OPENING = /^(?:~(?<user>[^/\\]*)|\$(?<plain>\w+)|\$\{(?<braced>[^}]*)\}|%(?<windows>\w+)%)/;

/**
 * No shell expands a path in a JSON `env` block or a settings file, so `~/mem` would make a folder named `~`. This
 * expands the start of the path, or refuses the setting.
 */
export function expandPath(setting: string, given: string): string {
  const path = given.trim();
  const match = OPENING.exec(path);
  if (!match) return path;
  const { user, plain, braced, windows } = match.groups!;
  const variable = plain ?? braced ?? windows;
  const opening = user === '' || variable === 'HOME' ? homedir() : variable && process.env[variable];
  if (!opening)
    throw new ProblemError(
      'invalid_input',
      `${setting} begins with ${match[0]}, which is unknown here. Give the whole path.`,
    );
  return opening + path.slice(match[0].length);
}

/** Returns the absolute path that an environment variable names, if it is set. */
export function pathSetting(name: string): string | undefined {
  const given = process.env[name]?.trim();
  return given ? resolve(expandPath(name, given)) : undefined;
}
