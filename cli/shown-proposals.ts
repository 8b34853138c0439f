import type { Proposal } from '#contracts';
import { messageOf } from '#contracts/errors';
import { readHomeFile, writeHomeFile } from './connection/home.ts';
import { warn } from './render/notes.ts';

const FILE = 'shown-proposals.json';
const MAX_KEPT = 1000;

/** Maps each edited proposal's id to the version that was last printed. An unedited proposal needs no record. */
export const shownVersions = (): Partial<Record<string, number>> => readHomeFile(FILE) ?? {};

/** Records the printed versions, so that a later command cannot approve an edit that the user has not seen. */
export function rememberShown(proposals: Proposal[]): void {
  const edited = proposals.filter(({ version }) => version > 1).map(({ id, version }) => [id, version] as const);
  if (edited.length === 0) return;
  try {
    const others = Object.entries(shownVersions()).filter(([id]) => !edited.some(([shown]) => shown === id));
    writeHomeFile(FILE, Object.fromEntries([...others, ...edited].slice(-MAX_KEPT)));
  } catch (error) {
    warn(`To approve an edited proposal, MEMORY_HOME must be writable: ${messageOf(error)}`);
  }
}
