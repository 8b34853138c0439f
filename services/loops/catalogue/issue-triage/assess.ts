import { hasCode, type LoopPack, type Memory } from '#contracts';
import type { Capabilities } from '../../runs/capabilities.ts';
import type { Issue } from '../subjects.ts';
import { findFiles, type Likely } from './find-files.ts';
import { ambiguityOf, gapsIn, type Kind, type Level } from './gaps.ts';
import { readIssue } from './issue-text.ts';
import { riskOf, type Risk } from './risk.ts';
import { TASK_PACK, taskPackOf } from './task-pack.ts';

const MEMORY_CHARACTERS = 4000;

export interface Assessment extends Risk {
  kind: Kind;
  lacks: string[];
  ambiguity: Level;
  likelyFiles: Likely[];
  likelyTests: Likely[];
  /** Markdown for a coding agent. It holds the texts of memories, each beside its id. */
  taskPack: string;
}

/** It only reads: the loop needs `read_memory`, `read_repo` and, for a second opinion, `use_model`. */
export async function assessIssue({
  issue,
  pack,
  can,
}: {
  issue: Issue;
  pack: LoopPack;
  can: Capabilities;
}): Promise<Assessment> {
  const text = readIssue(issue);
  const [code, memories] = [await can.code(), await memoriesOf(pack, can)];
  const anchors = memories.flatMap(({ id, sources }) =>
    sources.flatMap(({ path }) => (path ? { path, memoryId: id } : [])),
  );
  const found = code && (await findFiles(code, text, { anchors }));
  const [likelyFiles, likelyTests] = [found?.files ?? [], found?.tests ?? []];
  const { kind, lacks, score } = gapsIn(text, issue.labels);
  return {
    ...{ kind, lacks, ambiguity: ambiguityOf(score), likelyFiles, likelyTests },
    ...riskOf(
      text,
      issue.labels,
      likelyFiles.map(({ path }) => path),
    ),
    taskPack: taskPackOf({
      ...{ issue: text, number: issue.number, lacks, likelyFiles, likelyTests },
      instructions: pack.instructions.map(({ path }) => path),
      memories: memories.map(({ id, text }) => ({ id, text: text.slice(0, MEMORY_CHARACTERS).toWellFormed() })),
    }),
  };
}

/** Without earlier task packs, which would bring a stranger's issue back as the team's knowledge. */
async function memoriesOf(pack: LoopPack, can: Capabilities): Promise<Memory[]> {
  const memories: Memory[] = [];
  for (const { memoryId } of pack.memories) {
    try {
      memories.push(await can.read('getMemory', { id: memoryId }));
    } catch (error) {
      if (!hasCode(error, 'not_found')) throw error;
    }
  }
  return memories.filter(({ tags, status }) => status === 'active' && !tags.includes(TASK_PACK));
}
