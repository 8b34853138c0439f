import type { Memory, SearchResult, SilentCommit } from '#contracts';
import {
  cautionsOf,
  citeSource,
  commitOf,
  describeActor,
  isPrivate,
  isToldWhole,
  LATER,
  sessionOf,
  withLaterNotes,
} from '#contracts/citation';
import { negativeMarkOf } from '#contracts/marks';
import { truncate, listed } from '#contracts/text';
import { describeRanges, quotedName } from '#contracts/workspaces';
import type { Entry, Section } from './context.ts';

type Result = Memory & Partial<SearchResult> & { follows?: Memory };

/** A longer section of a document is replaced by its best passage. What a person said or wrote is told whole. */
const LONGEST_SECTION = 1500;
const FILES_SHOWN = 4;
const REMINDER_LENGTH = 200;

export const dayOf = (instant: string): string => instant.slice(0, 10);
export const restOf = ({ id }: Memory): string => `memory_get ${id} has all of it`;

export function memorySection(title: string, memories: Result[], longest?: number): Section {
  return { title, entries: withLaterNotes(memories).map((memory) => ({ ...entryOf(memory), longest })) };
}

/** Adds a reminder for a memory that was told earlier, since the agent cannot know that it bears on this request. */
export function requestSection(title: string, memories: Result[]): Section {
  const entries = memorySection(title, memories).entries.map((entry) => {
    const text = `${entry.lead} Told above: ${truncate(entry.text, REMINDER_LENGTH)}`;
    return { ...entry, reminder: { key: `${entry.key} for a request`, text } };
  });
  return { title, entries };
}

/** Builds a memory's entry, with its date, its origin and its cautions. */
export function entryOf(result: Result): Entry {
  const { id, text, excerpt, occurredAt, speaker, author, staleReason, codeChanges, sources } = result;
  const [commit, session, day] = [commitOf(result), sessionOf(result), dayOf(occurredAt)];
  const cautions = [
    ...(result.follows ? [`${LATER} as ${result.follows.id}`] : []),
    ...(result.replaces ? [`replaces ${listed(result.replaces)}`] : []),
    ...(isPrivate(result) ? ['private'] : []),
    ...cautionsOf({ outdatedBy: [], contradicts: [], ...result }),
  ];
  const lead = `(${id}) ${cautions.map((caution) => `{${caution}} `).join('')}`;
  // Staleness is part of the key, so that a memory is told again when it goes stale.
  const entry = {
    key: `${id}${staleReason ? ` ${negativeMarkOf(result) ?? 'stale'}` : ''}${codeChanges ? ' changed' : ''}`,
    memory: { id, version: result.version, private: isPrivate(result) },
    rest: restOf(result),
    text,
  };
  if (commit) {
    const kind = result.commit?.kind === 'security' ? ', a security fix' : '';
    return { ...entry, lead: `${lead}Commit ${commit.slice(0, 8)}, ${day}${speaker ? `, by ${speaker}` : ''}${kind}:` };
  }
  if (session) {
    const whose = result.private ? "The user's session" : `A session of ${author.name}`;
    const branch = session.branch ? ` on ${quotedName(session.branch)}` : '';
    const edited = session.edited?.length
      ? `, which edited ${listed(session.edited.map(quotedName), { most: FILES_SHOWN })}`
      : '';
    return { ...entry, lead: `${lead}${whose}, ${day}${branch}${edited}:`, keepsLines: true };
  }
  const isExcerpt =
    !!excerpt && !isToldWhole(result) && text.length > (result.thread ? LONGEST_SECTION : 2 * LONGEST_SECTION);
  const origin =
    result.change === 'ingested' ? `read ${dayOf(result.updatedAt)}` : `${day}, by ${speaker ?? describeActor(author)}`;
  return {
    ...entry,
    lead,
    text: isExcerpt ? `${excerpt} [… an excerpt; ${restOf(result)}]` : text,
    tail: `${sources[0] ? `(${citeSource(sources[0])}) ` : ''}[${origin}]`,
  };
}

/** A commit with an empty message is described by its date and the lines that it changed. */
export function silentEntry({ commit, kind, authoredAt, subject, ranges }: SilentCommit, diff?: string): Entry {
  const what = kind === 'security' ? 'a security fix' : JSON.stringify(subject);
  const changed = ranges.length > 0 ? `changed ${describeRanges(ranges.slice(0, FILES_SHOWN))}` : 'changed it';
  return {
    key: commit,
    lead: `Commit ${commit.slice(0, 8)}, ${dayOf(authoredAt)}, ${what}, ${changed}${diff ? ':' : '.'}`,
    text: diff ?? '',
    keepsLines: true,
    longest: LONGEST_SECTION / 3,
    rest: `git show ${commit.slice(0, 8)} has all of it`,
  };
}
