const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** The files that one of Codex's patches names. */
export function filesOfPatch(patch: string): string[] {
  return Array.from(patch.matchAll(PATCHED_FILE), ([, file = '']) => file.trim());
}
