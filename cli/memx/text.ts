import { clipped } from '#contracts/text';
import { STAGE_LABELS } from '#engine/memx/diagnosis';
import type { Diagnosis } from '#engine/memx/results';
import { oneLine, styled } from '../render/terminal.ts';

export const heading = (text: string): string => styled('bold', text);

export const shortLine = (text: string, length: number): string => clipped(oneLine(text), length);

/** A report's table keeps its headings in a pipe too, since its figures mean nothing without them. */
export function grid(headings: string[], given: string[][]): string {
  const rows = [headings, ...given.map((row) => row.map(oneLine))];
  const widths = headings.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const [head = '', ...lines] = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return [styled('dim', head), ...lines].join('\n');
}

export function stageName(stage: Diagnosis['stage']): string {
  return stage === null ? 'Undiagnosed' : `Stage ${stage}: ${STAGE_LABELS[stage]}`;
}

export function paragraphs(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}
