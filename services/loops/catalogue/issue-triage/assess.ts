import type { Codebase } from '#checkout/codebase';
import type { LoopPack } from '#contracts';
import type { LoopCapabilities } from '../capabilities.ts';
import type { Issue } from '../subjects.ts';
import { findFiles, pathsOf } from './find-files.ts';
import type { Likely } from './likely.ts';
import { readIssue } from './issue-text.ts';
import { askOpinion } from './opinion.ts';
import { memoriesOf, withMemoriesOfFiles } from './recall.ts';
import { taskPackOf } from './task-pack.ts';
import { verdictOn, type Verdict } from './verdict.ts';

const CANDIDATES = 15;
/** Captures the folder of an `AGENTS.md` or `CLAUDE.md`, whose rules hold for the files below it. */
const FOR_AGENTS = /^(.*\/)?(?:AGENTS|CLAUDE)\.md$/;
const FOR_CONTRIBUTORS = /^(?:\.github\/|docs\/)?contributing(?:\.\w+)?$/i;

export interface Assessment extends Verdict {
  likelyTests: Likely[];
  /** The repository's instruction files that apply to the likely files. */
  instructions: string[];
  memoryIds: string[];
  /** Null without a repository. `unread` counts the files that were left out for their size or number. */
  searched: { repository: string; commit: string; unread: number } | null;
  usedModel: boolean;
  /** Markdown for a coding agent. It holds the texts of memories, each beside its id. */
  taskPack: string;
}

/**
 * Assesses an issue and changes nothing. The calling loop needs `read_memory` and, for a model's opinion, `use_model`.
 */
export async function assessIssue({
  issue,
  pack,
  can,
  code,
}: {
  issue: Issue;
  pack: LoopPack;
  can: LoopCapabilities;
  code: Codebase | null;
}): Promise<Assessment> {
  const text = readIssue(issue);
  const packed = await memoriesOf(pack, can);
  const anchors = packed.flatMap(({ id, sources }) =>
    sources.flatMap(({ path, repository = code?.remote }) =>
      path && repository === code?.remote ? { path, memoryId: id } : [],
    ),
  );
  const found = code && (await findFiles(code, text, { anchors, most: CANDIDATES }));
  const opinion = await askOpinion(can, text, found?.files ?? []);
  const verdict = verdictOn(text, issue.labels, found?.files, opinion);
  const paths = pathsOf([...verdict.likelyFiles, ...(found?.tests ?? [])]);
  const memories = await withMemoriesOfFiles(packed, can, { issue: text, paths, repository: code?.remote });
  const assessment = {
    ...verdict,
    likelyTests: found?.tests ?? [],
    instructions: code ? await instructionsFor(code, verdict.likelyFiles) : [],
  };
  return {
    ...assessment,
    memoryIds: memories.map(({ id }) => id),
    searched: code && found && { repository: code.remote, commit: code.commit, unread: found.unread },
    usedModel: !!opinion,
    taskPack: taskPackOf({ ...assessment, issue: text, number: issue.number, memories }),
  };
}

/**
 * Lists the instruction files from the repository, because the context pack leaves out those that are too long for it.
 */
async function instructionsFor(code: Codebase, files: Likely[]): Promise<string[]> {
  return (await code.files())
    .map(({ path }) => path)
    .filter((path) => {
      const [isForAgents, folder] = FOR_AGENTS.exec(path) ?? [];
      return isForAgents ? !folder || files.some((file) => file.path.startsWith(folder)) : FOR_CONTRIBUTORS.test(path);
    });
}
