import { BULK_COMMIT_FILES, type FileCommit } from '../history/file-commits.ts';

/** Describes the task for which an agent is reading a file. */
export interface TaskContext {
  /**
   * This holds each memory's relevance to the session's prompts, from 0 to 1, by id. It is absent if no prompt said
   * enough.
   */
  related?: Map<string, number>;
  /** These symbols were named, or their lines are being read. */
  focus: string[];
  /** Narrows the commits to choose from. */
  accepts?: (commit: FileCommit) => boolean;
}

export interface FileQuestion extends TaskContext {
  projectId: number;
  /** This is the caller's store of session notes. */
  storeId?: number;
  repository?: string;
  paths: string[];
  /** These are the symbols that the files define. */
  symbols: string[];
}

export interface TiedNote {
  id: string;
  /**
   * A tie is `ambiguous` if other files have the same name, or if the note has only the name's words in plain prose.
   */
  tie: 'edited' | 'named' | 'ambiguous';
}

const MAX_COUNT = { commits: 4, notes: 2, silent: 2 };
/** In a history this short, each commit wrote enough of the file to matter for any change to it. */
const SHORT_HISTORY = 6;
/**
 * A revert more than this many commits back warns of code that is long gone, so it is told only if the task is near it.
 */
const RECENT = 15;
/**
 * Commits to one file share its name and words, so one counts as relevant only with this share of the best relevance.
 */
const SHARE_OF_BEST = 0.5;
const WEIGHTS = { revert: 3, security: 3, fix: 1.5, other: 0, body: 1, focus: 2, related: 10, newest: 3 };
/** A commit with no body is told only if it is this relevant, or is a fix. */
const RELEVANT_SUBJECT = 0.3;
/**
 * Many sessions mention a file in passing, so the note of one that did not edit it must be this relevant to the task.
 */
export const RELEVANT_NOTE = 0.2;

/** Returns the few commits that explain a file, best first. `commits` must be newest first. */
export function chooseCommits(
  commits: FileCommit[],
  { related, focus, accepts = () => true }: TaskContext,
): FileCommit[] {
  // An agent reads dozens of files, so only the relevant part of a long history is told.
  const isAllRelevant = !related || commits.length <= SHORT_HISTORY;
  const relevanceOf = ({ memoryId }: FileCommit): number => (memoryId && related?.get(memoryId)) || 0;
  const least = SHARE_OF_BEST * Math.max(0, ...commits.map(relevanceOf));
  const scored = commits.flatMap((commit, age) => {
    const { kind, hasBody, memoryId, silentSubject, isCreation } = commit;
    const relevance = relevanceOf(commit);
    const isInFocus = commit.symbols.some((symbol) => focus.includes(symbol));
    const isWarning = (kind === 'revert' || kind === 'security') && age < RECENT;
    const saysEnough =
      silentSubject === null ? hasBody || kind !== 'other' || relevance >= RELEVANT_SUBJECT : !isCreation;
    const isWorthTelling = isWarning || (saysEnough && (isAllRelevant || isInFocus || relevance > least));
    const isBulkCommit = commit.fileCount > BULK_COMMIT_FILES && relevance < RELEVANT_SUBJECT;
    if (!isWorthTelling || isBulkCommit || (!memoryId && silentSubject === null) || !accepts(commit)) return [];
    const score =
      WEIGHTS[kind] +
      WEIGHTS.body * Number(hasBody) +
      WEIGHTS.focus * Number(isInFocus) +
      WEIGHTS.related * relevance +
      WEIGHTS.newest * 0.25 ** (age / RECENT);
    return { commit, score, isFiller: silentSubject !== null && !isWarning };
  });
  const fillers = scored.filter(({ isFiller }) => isFiller).slice(0, MAX_COUNT.silent);
  return [...scored.filter(({ isFiller }) => !isFiller).sort((a, b) => b.score - a.score), ...fillers]
    .slice(0, MAX_COUNT.commits)
    .map(({ commit }) => commit);
}

/**
 * Returns the session notes to tell with a file: the relevant ones, and then the last that changed it. `notes` must be
 * newest first.
 */
export function chooseNotes<Note extends TiedNote>(notes: Note[], { related }: TaskContext): Note[] {
  const relevanceOf = ({ id }: Note): number => related?.get(id) ?? 0;
  const relevant = notes
    .filter((note) => relevanceOf(note) > (note.tie === 'edited' ? 0 : RELEVANT_NOTE))
    .sort((a, b) => relevanceOf(b) - relevanceOf(a));
  const sure = notes.filter(({ tie }) => tie !== 'ambiguous');
  const isAllRelevant = !related || sure.length <= MAX_COUNT.notes;
  const edited = sure.filter(({ tie }) => tie === 'edited');
  const anyway = isAllRelevant ? [...edited, ...sure] : edited.slice(0, 1);
  return [...new Set([...relevant, ...anyway])].slice(0, MAX_COUNT.notes);
}
