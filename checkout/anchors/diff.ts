import { structuredPatch } from 'diff';
import { LIMITS } from '#contracts/limits';
import { redactSecrets } from '#contracts/secrets';
import type { Place } from './anchor.ts';

const MAX_EDITS = 2000;
const CUT = '\n[cut short]';

/** `place` is absent if the code is gone. `lines` is absent if it is not text, or this clone lacks its commit. */
interface Side {
  place?: Place;
  lines?: string[];
}

/**
 * Returns a unified diff of a region, numbered by the lines of its files. A secret of several lines counts as one line.
 */
export function diffOf(before: Side, after: Side): string {
  const header = [`--- ${before.place?.path}`, `+++ ${after.place?.path ?? '/dev/null'}`];
  const diff = [...header, ...bodyOf(withoutSecrets(before), withoutSecrets(after))].join('\n');
  if (diff.length <= LIMITS.diffCharacters) return diff;
  return diff.slice(0, diff.lastIndexOf('\n', LIMITS.diffCharacters - CUT.length)) + CUT;
}

/**
 * Secrets are redacted before diffing, since a hunk may show only part of a key, and a minus sign hides a token's
 * start.
 */
function withoutSecrets({ place, lines }: Side): Side {
  return { place, lines: lines?.length ? redactSecrets(lines.join('\n')).text.split('\n') : lines };
}

function bodyOf(before: Side, after: Side): string[] {
  const present = (after.lines ?? []).map((line) => ` ${line}`);
  if (!before.lines)
    return [`No earlier text to compare with.${present.length > 0 ? ' It now reads:' : ''}`, ...present];
  const textOf = ({ lines = [] }: Side): string => lines.map((line) => `${line}\n`).join('');
  const patch = structuredPatch('', '', textOf(before), textOf(after), '', '', {
    context: 3,
    maxEditLength: MAX_EDITS,
  });
  if (!patch) return ['Too much has changed to compare. It now reads:', ...present];
  if (patch.hunks.length === 0) return ['No difference to show: secrets are left out.'];
  const range = ({ place }: Side, start: number, count: number): string =>
    `${count && start + (place?.startLine ?? 1) - 1},${count}`;
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(before, oldStart, oldLines)} +${range(after, newStart, newLines)} @@`,
    ...lines,
  ]);
}
