export const MARKS = ['helpful', 'wrong', 'outdated'] as const;
export type Mark = (typeof MARKS)[number];

/**
 * These marks are stored as the memory's `staleReason`, so they are versioned, exported and ranked like any other
 * staleness.
 */
export type NegativeMark = Exclude<Mark, 'helpful'>;

export const labelOpening = (mark: NegativeMark): string => `marked ${mark} by `;

export function markLabel(mark: NegativeMark, marker: string, at: string, reason?: string): string {
  return `${labelOpening(mark)}${marker} on ${at.slice(0, 10)}${reason ? `: ${reason}` : ''}`;
}

export function negativeMarkOf({ staleReason }: { staleReason?: string | null }): NegativeMark | undefined {
  return (['wrong', 'outdated'] as const).find((mark) => staleReason?.startsWith(labelOpening(mark)));
}

export const isMarkedWrong = (memory: { staleReason?: string | null }): boolean => negativeMarkOf(memory) === 'wrong';

/** Moves the memories that are marked wrong to the end, and keeps the order otherwise. */
export function wrongLast<Item extends { staleReason: string | null }>(memories: Item[]): Item[] {
  return memories.toSorted((a, b) => Number(isMarkedWrong(a)) - Number(isMarkedWrong(b)));
}
