import { truncate } from '#contracts/text';
import { STAGE_LABELS } from '#engine/memx/diagnosis';
import type { Diagnosis } from '#engine/memx/results';
import { oneLine, styled } from '../render/terminal.ts';

export const heading = (text: string): string => styled('bold', text);

export const shortLine = (text: string, length: number): string => truncate(oneLine(text), length);

export function stageName(stage: Diagnosis['stage']): string {
  return stage === null ? 'Undiagnosed' : `Stage ${stage}: ${STAGE_LABELS[stage]}`;
}
