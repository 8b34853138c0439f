import { cautionsOf, type LoopPack, type SearchReply, type SearchResult } from '#contracts';

const CHARACTERS_PER_TOKEN = 4;
/** Instructions may take this share of the budget, so that they never crowd out all memories. */
const INSTRUCTIONS_SHARE = 0.5;
const LEAST_SHARE_OF_BEST = 0.3;
/** A note is of use only whole. A longer text is a document, of which one passage concerns the task. */
const LONGEST_WHOLE = 1500;

const tokensIn = (characters: number): number => Math.ceil(characters / CHARACTERS_PER_TOKEN);

/** Fills a budget of tokens with instruction files, then with the best memories, and says why each is in or out. */
export function fit(
  { results, insufficientEvidence }: Pick<SearchReply, 'results' | 'insufficientEvidence'>,
  files: { path: string; bytes: number }[],
  { tokenBudget, limit }: { tokenBudget: number; limit: number },
): Omit<LoopPack, 'task' | 'diff'> {
  const pack: Omit<LoopPack, 'task' | 'diff'> = {
    tokenBudget,
    estimatedTokens: 0,
    instructions: [],
    memories: [],
    exclusions: [],
    warnings: [],
  };
  for (const { path, bytes } of files) {
    const estimatedTokens = tokensIn(bytes);
    if (pack.estimatedTokens + estimatedTokens > tokenBudget * INSTRUCTIONS_SHARE)
      pack.warnings.push(`${path} does not fit.`);
    else {
      pack.instructions.push({ path, estimatedTokens, reason: "the repository's own instructions" });
      pack.estimatedTokens += estimatedTokens;
    }
  }
  for (const [index, result] of results.entries()) {
    const { id: memoryId, version, summary, score } = result;
    const passage = passageOf(result);
    const estimatedTokens = tokensIn(passage ? passage.end - passage.start : result.text.length);
    const cautions = cautionsOf(result).join('; ');
    const objection = [
      insufficientEvidence && 'nothing in the project answers the task',
      (result.staleReason || result.outdatedBy.length > 0) && cautions,
      score < LEAST_SHARE_OF_BEST && 'far below the best match',
      pack.memories.length >= limit && `beyond the best ${limit}`,
      pack.estimatedTokens + estimatedTokens > tokenBudget && 'over the budget',
    ].find(Boolean);
    const entry = { memoryId, version, summary, estimatedTokens, passage };
    if (objection) pack.exclusions.push({ ...entry, reason: objection });
    else {
      pack.memories.push({ ...entry, reason: `match ${index + 1} for the task, scoring ${score.toFixed(2)}` });
      pack.estimatedTokens += estimatedTokens;
      if (cautions) pack.warnings.push(`${memoryId} ${cautions}.`);
    }
  }
  return pack;
}

function passageOf({ text, excerpt }: SearchResult): { start: number; end: number } | undefined {
  if (!excerpt || text.length <= LONGEST_WHOLE) return undefined;
  const start = Math.max(0, text.indexOf(excerpt));
  return { start, end: start + excerpt.length };
}

export function diffOf(
  pack: Omit<LoopPack, 'task' | 'diff'>,
  previous: LoopPack,
  previousRunId: string,
): LoopPack['diff'] {
  const [now, before] = [pack, previous].map(
    ({ memories }) => new Map(memories.map(({ memoryId, version }) => [memoryId, version])),
  ) as [Map<string, number>, Map<string, number>];
  return {
    previousRunId,
    addedMemoryIds: [...now.keys()].filter((id) => !before.has(id)),
    removedMemoryIds: [...before.keys()].filter((id) => !now.has(id)),
    changedMemoryIds: [...now.keys()].filter((id) => before.has(id) && before.get(id) !== now.get(id)),
    tokenDelta: pack.estimatedTokens - previous.estimatedTokens,
  };
}
