import { commitOf, type Memory, type Output, type RawInput, type SearchResult } from '#contracts';
import { truncate } from '#contracts/text';

const QUERY_LENGTH = 4000;
const MAX_PATH_LENGTH = 1000;
const MAX_QUERY_SUGGESTIONS = 10;

type SuggestOperation = 'suggestMemories' | 'suggestForFiles';
type Read = <Name extends SuggestOperation>(name: Name, input: RawInput<Name>) => Promise<Output<Name>>;

/**
 * Returns what the hooks would tell an agent whose prompt is `query` and which then reads `paths`, without private
 * notes.
 */
export async function suggestionsFor(
  read: Read,
  { query = '', paths = [], repository }: { query?: string; paths?: string[]; repository?: string },
): Promise<SearchResult[]> {
  const asked = query.trim()
    ? await read('suggestMemories', {
        query: truncate(query, QUERY_LENGTH).toWellFormed(),
        repository,
        limit: MAX_QUERY_SUGGESTIONS,
      })
    : undefined;
  const results = [...(asked?.results ?? [])];
  // Each file gets its own call, so that the notes on one do not crowd out those on the next.
  for (const path of new Set(paths.filter((path) => path.trim() && path.length <= MAX_PATH_LENGTH))) {
    const input = { paths: [path], repository, related: asked?.related ?? undefined };
    results.push(...(await read('suggestForFiles', input)).results);
  }
  return commitsLast(onceEach(results));
}

/** A commit's message only says what was done once, so what people wrote down comes before it. */
export function commitsLast<Item extends Pick<Memory, 'externalId' | 'sources'>>(memories: Item[]): Item[] {
  return [...memories.filter((memory) => !commitOf(memory)), ...memories.filter(commitOf)];
}

export function onceEach<Item extends { id: string }>(memories: Item[]): Item[] {
  const seen = new Set<string>();
  return memories.filter(({ id }) => !seen.has(id) && seen.add(id));
}
