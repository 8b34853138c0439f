import type { Memory, ProposalAction } from '#contracts';

const LOW_CONFIDENCE = 0.5;
const FORGOTTEN_MS = 180 * 86_400_000;
/** More memories than this with the same tags are a topic, and not a relation. */
const LARGEST_GROUP = 3;

export type Note = Pick<
  Memory,
  'id' | 'summary' | 'tags' | 'importance' | 'confidence' | 'staleReason' | 'updatedAt' | 'relations' | 'thread'
>;

export interface Suggestion {
  action: ProposalAction;
  reason: string;
  memoryIds: string[];
}

export const hasLowConfidence = ({ confidence }: Note): boolean => confidence < LOW_CONFIDENCE;

/** A memory is stale if it is marked so, or if it is of little importance and untouched for half a year. */
export function isStale({ staleReason, importance, updatedAt }: Note, now: number): boolean {
  return staleReason !== null || (importance < 3 && now - Date.parse(updatedAt) > FORGOTTEN_MS);
}

/** Only unimportant memories are proposed for retirement. Any other needs correcting, which takes a person. */
export function retirements(notes: Note[], now: number): Suggestion[] {
  return notes
    .filter((note) => note.importance < 3 && (hasLowConfidence(note) || isStale(note, now)))
    .map((note) => ({
      action: { type: 'deprecate', memoryId: note.id },
      reason: `It is of little importance, and ${hasLowConfidence(note) ? 'its author doubted it' : note.staleReason ? 'marked as stale' : 'untouched for half a year'}.`,
      memoryIds: [note.id],
    }));
}

/** Memories that alone share one set of two or more tags, and are not yet linked or paired. */
export function relatedPairs(notes: Note[], isPaired: (a: string, b: string) => boolean): [string, string][] {
  const groups = new Map<string, Note[]>();
  for (const note of notes.filter(({ tags, thread }) => tags.length > 1 && thread === null)) {
    const key = JSON.stringify(note.tags.toSorted());
    groups
      .set(key, groups.get(key) ?? [])
      .get(key)!
      .push(note);
  }
  return [...groups.values()]
    .filter((group) => group.length <= LARGEST_GROUP)
    .flatMap((group) => group.flatMap((older, index) => group.slice(0, index).map((newer) => [older, newer] as const)))
    .filter(
      ([a, b]) => !isPaired(a.id, b.id) && !a.relations.some(({ fromId, toId }) => fromId === b.id || toId === b.id),
    )
    .map(([a, b]) => [a.id, b.id]);
}
