import { cautionsOf, commitOf, unless, type LoopPack, type Memory, type SearchResult } from '#contracts';
import { passageOf } from '../../context/fit.ts';
import { commitsLast, onceEach, suggestionsFor } from '../../context/suggestions.ts';
import type { LoopCapabilities } from '../capabilities.ts';
import type { IssueText } from './issue-text.ts';
import { TASK_PACK } from './task-pack.ts';

/** How many memories the likely files add to those of the context pack. */
const MAX_ADDED = { notes: 10, commits: 3 };

/** A memory whose text is cut to the part that the task pack gives. */
export type RecalledMemory = Memory & { cautions: string[] };
type Reader = Pick<LoopCapabilities, 'read'>;

/** An earlier task pack would bring a stranger's issue back as the team's knowledge. */
const isTeamKnowledge = ({ tags, status }: Memory): boolean => status === 'active' && !tags.includes(TASK_PACK);

function recalled(memory: Memory, cautions: string[], passage?: { start: number; end: number }): RecalledMemory {
  const text = passage ? `${memory.summary}\n[…]\n${memory.text.slice(passage.start, passage.end)}` : memory.text;
  return { ...memory, cautions, text: text.toWellFormed() };
}

export async function memoriesOf(pack: LoopPack, can: Reader): Promise<RecalledMemory[]> {
  const memories: RecalledMemory[] = [];
  for (const { memoryId, version, passage, cautions = [] } of pack.memories) {
    const memory = await can.read('getMemory', { id: memoryId }).catch(unless('not_found'));
    // One that has changed since the pack was made may no longer fit, or be true.
    if (memory?.version === version) memories.push(recalled(memory, cautions, passage));
  }
  return memories.filter(isTeamKnowledge);
}

/** Adds what an agent would be told on reading the likely files, which were not known when the pack was made. */
export async function withMemoriesOfFiles(
  packed: RecalledMemory[],
  can: Reader,
  { issue, paths, repository }: { issue: IssueText; paths: string[]; repository?: string },
): Promise<RecalledMemory[]> {
  const query = `${issue.title}\n${issue.body}`;
  const suggested = await suggestionsFor((name, input) => can.read(name, input), { query, paths, repository });
  const fresh = suggested.filter((result) => isTeamKnowledge(result) && !packed.some(({ id }) => id === result.id));
  const added = [
    ...fresh.filter((result) => !commitOf(result)).slice(0, MAX_ADDED.notes),
    ...fresh.filter(commitOf).slice(0, MAX_ADDED.commits),
  ].map((result: SearchResult) => recalled(result, cautionsOf(result), passageOf(result)));
  return commitsLast(onceEach([...packed, ...added]));
}
