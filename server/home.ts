import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { HOME_FILES } from '#contracts/embedded';
import { hasCode } from '#contracts/errors';
import type { Environment } from '#platform/config';
import { newToken } from '#platform/ids';

export const ADMIN_TOKEN_FILE = 'admin-token';
export const SECRET_KEY_FILE = 'secret-key';

/** Any shell or agent may be the one that starts the server, so settings can also live in a file. The environment wins. */
export function environmentOf(home: string): Environment {
  const file = join(home, HOME_FILES.settings);
  const saved = existsSync(file) ? parseEnv(new TextDecoder().decode(readFileSync(file))) : {};
  return { ...saved, ...Object.fromEntries(Object.entries(process.env).filter(([, value]) => value)) };
}

/** For a setting that is unset: made once, and kept in the home. */
export function savedSecret(home: string, name: string): string {
  const file = join(home, name);
  if (!existsSync(file)) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, `${newToken()}\n`, { mode: 0o600, flush: true });
    try {
      // Unlike a rename, this leaves alone the token of a replica that was quicker.
      linkSync(draft, file);
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, 'utf8').trim();
}
