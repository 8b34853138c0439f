import { readFileSync, statSync } from 'node:fs';
import type { LineRange } from '#contracts';
import { fieldsOf, stringOf, type Fields } from '../transcripts/values.ts';

const MAX_BYTES = 512 * 1024;

/** The text that an edit looks for. `changed` lists which of its lines change, counted from 0. */
export interface Replacement {
  text: string;
  changed?: number[];
}

export function replacementsOfEdit(input: Fields): Replacement[] {
  const edits = Array.isArray(input.edits) ? input.edits.map(fieldsOf) : [input];
  return edits.map((edit) => ({ text: stringOf(edit.old_string) })).filter(({ text }) => text);
}

/** Returns the hunks of a Codex patch for one file. An added line counts as a change of the line before it. */
export function replacementsOfPatch(patch: string, path: string): Replacement[] {
  const section = patch
    .split(/^\*\*\* (?=(?:Add|Update|Delete) File: |End Patch)/m)
    .find((part) => part.split('\n', 1)[0]!.trim() === `Update File: ${path}`);
  return (section?.split(/^@@.*\n/m) ?? []).flatMap((hunk) => {
    const [old, changed]: [string[], number[]] = [[], []];
    for (const line of hunk.split('\n')) {
      if (/^[ -]/.test(line)) old.push(line.slice(1));
      if (/^[+-]/.test(line)) changed.push(Math.max(0, old.length - 1));
    }
    return old.length > 0 && changed.length > 0 ? { text: old.join('\n'), changed } : [];
  });
}

/** Returns the lines of the file on disk that these replacements would change. */
export function linesChangedBy(file: string, replacements: Replacement[] | 'all'): LineRange[] {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_BYTES) return [];
  const content = readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
  if (replacements === 'all') return [{ from: 1, to: content.split('\n').length }];
  return replacements.flatMap(({ text, changed }) => {
    const found = content.indexOf(text.replaceAll('\r\n', '\n'));
    if (found < 0) return [];
    const from = content.slice(0, found).split('\n').length;
    return (
      changed?.map((line) => ({ from: from + line, to: from + line })) ?? {
        from,
        to: from + text.trimEnd().split('\n').length - 1,
      }
    );
  });
}

/** Adjacent ranges count as overlapping, as they do in a git merge. */
export const rangesOverlap = (ours: LineRange[], theirs: LineRange[]): boolean =>
  ours.some((a) => theirs.some((b) => a.from <= b.to + 1 && b.from <= a.to + 1));
