import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sessionFile, stateFolder } from './session-state.ts';

const SUFFIX = '.prompt';

/** If a prompt's memories could not be told, the redacted prompt is saved for the session's next event. */
export function deferPrompt(sessionId: string, query: string): void {
  writeFileSync(sessionFile(sessionId, SUFFIX), query, { mode: 0o600 });
}

export function deferredPrompt(sessionId: string): string | undefined {
  try {
    return readFileSync(sessionFile(sessionId, SUFFIX), 'utf8');
  } catch {
    // Usually no prompt is waiting.
    return undefined;
  }
}

export function forgetPrompt(sessionId: string): void {
  rmSync(sessionFile(sessionId, SUFFIX), { force: true });
}

export function forgetAllPrompts(): void {
  const folder = stateFolder();
  for (const name of readdirSync(folder)) if (name.endsWith(SUFFIX)) rmSync(join(folder, name), { force: true });
}
