import { stringOf } from './values.ts';

const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** Returns the files that a Codex patch names. */
export function filesOfPatch(patch: string): string[] {
  return Array.from(patch.matchAll(PATCHED_FILE), ([, file = '']) => file.trim());
}

/** Formats a replacement as a patch's `-` and `+` lines. */
export function markedLines(removed: unknown, added: unknown): string {
  const marked = (sign: string, text: string): string[] => (text ? [sign + text.replaceAll('\n', `\n${sign}`)] : []);
  return [...marked('- ', stringOf(removed)), ...marked('+ ', stringOf(added))].join('\n');
}
