import { ProblemError, type MemoryInput, type ProposalAction, type Source } from '#contracts';
import type { PurgedText } from '#platform/purges/purged-text';

/** These are the fields of a memory that a writer can fill. */
export type Content = Partial<
  Pick<MemoryInput, 'text' | 'summary' | 'type' | 'tags' | 'thread' | 'speaker' | 'externalId' | 'sources'>
> & {
  staleReason?: string | null;
};

const SOURCE_TEXT = [
  'path',
  'commit',
  'repository',
  'url',
  'note',
  'branch',
  'edited',
  'named',
  'supersedes',
  'supersededBy',
] as const;

/** Returns the id of a purge whose text this content holds. It must read the same fields that a purge searches. */
export function matchingPurge(purged: PurgedText, content: Content): string | undefined {
  const { text, summary, type, tags, thread, speaker, externalId, staleReason, sources } = content;
  // The default type is skipped, or purging the word "note" would refuse every memory.
  const labels = [summary, type === 'note' ? null : type, thread, speaker, externalId, staleReason, ...(tags ?? [])];
  const places = (sources ?? []).flatMap((source) => SOURCE_TEXT.flatMap((name) => source[name]));
  for (const field of [text, ...labels, ...places]) {
    const purgeId = field && purged.purgeIn(field);
    if (purgeId) return purgeId;
  }
  return text ? purged.purgeOfWhole(text) : undefined;
}

export function contentOf(action: ProposalAction): Content {
  if (action.type === 'add') return action.memory;
  if (action.type === 'update') return action.changes;
  return action.type === 'merge' ? { text: action.text } : {};
}

export const eraseInSource = (purged: PurgedText, source: Source): Source => purged.eraseFields(source, SOURCE_TEXT);

export function purgedProblem(purgeId: string): ProblemError {
  return new ProblemError(
    'conflict',
    `This holds text that was purged from the project. Leave that text out, or have an operator run "memory purge --lift ${purgeId}".`,
  );
}
