import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ProblemError } from '#contracts';
import { HOME_FILES } from '#contracts/embedded';
import { replaceFile } from '#contracts/replace-file';
import { SavedSettings } from '#platform/saved-settings';
import { environmentOf } from '../home.ts';

export class SettingsFile extends SavedSettings {
  constructor(private readonly home: string) {
    super();
  }

  unavailableReason(name: string): string | undefined {
    if (!process.env[name]) return undefined;
    return `${name} is set in the server's environment, which overrides ${HOME_FILES.settings}. Unset it, and run "memory down".`;
  }

  next(name: string): string | undefined {
    return environmentOf(this.home)[name];
  }

  save(name: string, value: string): void {
    saveSetting(join(this.home, HOME_FILES.settings), name, value);
  }
}

/** The file is read and written as Latin-1, so that all other bytes stay as they are. */
export function saveSetting(path: string, variable: string, value: string): void {
  const exists = existsSync(path);
  const text = exists ? readFileSync(path, 'latin1') : '';
  if (text.includes('\0'))
    throw new ProblemError('invalid_input', `${path} is not UTF-8. Save it as UTF-8, and try again.`);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const assignment = new RegExp(`^((?:\xef\xbb\xbf)?[ \\t]*(?:export +)?${variable}[ \\t]*=)[ \\t]*[^\\s#]*`, 'gm');
  const changed = assignment.test(text)
    ? text.replace(assignment, `$1${value}`)
    : `${text}${/(?:^|^\xef\xbb\xbf|\n)$/.test(text) ? '' : newline}${variable}=${value}${newline}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, Buffer.from(changed, 'latin1'), exists ? undefined : 0o600);
}
