import { decisionIn } from '#checkout/decisions/excerpt';
import {
  cautionsOf,
  commitOf,
  isDecisionRecord,
  isToldWhole,
  type LoopPack,
  type SearchReply,
  type SearchResult,
} from '#contracts';
import { onceEach } from './suggestions.ts';

const CHARACTERS_PER_TOKEN = 4;
/** Instructions may take this share of the budget, so that they never crowd out all memories. */
const INSTRUCTIONS_SHARE = 0.5;
const MIN_SHARE_OF_BEST = 0.3;
/** Commits far outnumber notes, so one takes a note's place only if it matches twice as well. */
const COMMIT_WEIGHT = 0.5;
/** A note is useful only whole. A longer text counts as a document, of which only one passage is packed. */
const MAX_WHOLE_LENGTH = 1500;

interface Found extends Pick<SearchReply, 'results' | 'insufficientEvidence'> {
  /** These are the hooks' suggestions for the task, which are packed whatever their score. */
  suggested?: SearchResult[];
}

const tokensIn = (characters: number): number => Math.ceil(characters / CHARACTERS_PER_TOKEN);

/** Fills a budget of tokens with instruction files, then with the best memories, and says why each is in or out. */
export function fit(
  { results, insufficientEvidence, suggested = [] }: Found,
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
      pack.warnings.push(`${path} does not fit in the token budget, and is left out.`);
    else {
      pack.instructions.push({ path, estimatedTokens, reason: "the repository's own instructions" });
      pack.estimatedTokens += estimatedTokens;
    }
  }
  const weightOf = (result: SearchResult): number => result.score * (commitOf(result) ? COMMIT_WEIGHT : 1);
  const candidates = onceEach([...suggested, ...results.toSorted((a, b) => weightOf(b) - weightOf(a))]);
  for (const result of candidates) {
    const { id: memoryId, version, summary, score } = result;
    const isSuggested = suggested.includes(result);
    const passage = passageOf(result);
    const estimatedTokens = tokensIn(passage ? passage.end - passage.start : result.text.length);
    const cautions = cautionsOf(result);
    const exclusionReason = [
      !isSuggested && insufficientEvidence && 'nothing in the project answers the task',
      (result.staleReason || result.outdatedBy.length > 0) && cautions.join('; '),
      !isSuggested && score < MIN_SHARE_OF_BEST && 'far below the best match',
      pack.memories.length >= limit && `beyond the best ${limit}`,
      pack.estimatedTokens + estimatedTokens > tokenBudget && 'over the budget',
    ].find(Boolean);
    const entry = { memoryId, version, summary, estimatedTokens, passage };
    if (exclusionReason) pack.exclusions.push({ ...entry, reason: exclusionReason });
    else {
      const rank = results.findIndex(({ id }) => id === memoryId);
      const reason =
        rank < 0
          ? 'close to the task, or tied to what it names'
          : `match ${rank + 1} for the task, scoring ${results[rank]!.score.toFixed(2)}`;
      pack.memories.push({ ...entry, reason, ...(cautions.length > 0 && { cautions }) });
      pack.estimatedTokens += estimatedTokens;
      if (cautions.length > 0) pack.warnings.push(`${memoryId}: ${cautions.join('; ')}.`);
    }
  }
  const commits = new Set(candidates.filter(commitOf).map(({ id }) => id));
  pack.memories.sort((a, b) => Number(commits.has(a.memoryId)) - Number(commits.has(b.memoryId)));
  return pack;
}

export function passageOf(result: SearchResult): { start: number; end: number } | undefined {
  const { text, excerpt } = result;
  if (text.length <= MAX_WHOLE_LENGTH || isToldWhole(result)) return undefined;
  const decision = isDecisionRecord(result) && decisionIn(text);
  if (decision) return decision;
  // A memory that was suggested for a file has no best passage.
  if (!excerpt) return { start: 0, end: MAX_WHOLE_LENGTH };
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
