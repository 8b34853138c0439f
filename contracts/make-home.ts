import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from './errors.ts';

const HEADING = '# The store and the tokens of team-memory, which must never be committed.';

/** These gitignore patterns match the files that a home holds. */
const OWN_FILES = [
  '*.part',
  'admin-token*',
  'agent-token.json',
  'data',
  'data.*',
  'history.json',
  'hook-health.json',
  'hooks',
  'login.json',
  'mirrors',
  'queue',
  'queue.lock',
  'repositories.json',
  'restoring',
  'runner',
  'secret-key*',
  'server.json*',
  'server.lock',
  'server.log*',
  'settings.env*',
  'setup.json',
  'snapshots',
  'temporal.*',
  'tools',
  'transcripts',
  'watcher.*',
];

/** Makes the home if need be, and keeps it out of any repository that it lies in. */
export function makeHome(home: string): void {
  const file = join(home, '.gitignore');
  const rules = existsSync(file) ? readFileSync(file, 'utf8') : '';
  if (rules.includes(HEADING)) return;
  mkdirSync(home, { recursive: true, mode: 0o700 });
  // In a folder that also holds the user's own files, `*` would hide those from git too.
  const isShared = !!rules || readdirSync(home).some((name) => name !== '.gitignore' && !isOwn(name));
  const patterns = isShared ? OWN_FILES.map((pattern) => `/${pattern}`) : ['*'];
  try {
    appendFileSync(file, `${rules && '\n'}${[HEADING, ...patterns].join('\n')}\n`);
  } catch (error) {
    // The error is ignored, since no token can be written to such a folder either.
    if (!['EROFS', 'EACCES', 'ENOSPC'].some((code) => hasCode(error, code))) throw error;
  }
}

const isOwn = (name: string): boolean =>
  OWN_FILES.some((pattern) => new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(name));
