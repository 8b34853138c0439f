import { negativeMarkOf } from './marks.ts';
import { USER_MODEL } from './project-reference.ts';
import type { Actor } from './schemas/access.ts';
import type { CommitCitation } from './schemas/history.ts';
import type { Source } from './schemas/memory.ts';
import type { Proposal } from './schemas/proposal.ts';
import type { MemoryWithLater, SearchResult } from './schemas/search.ts';
import { RECORD_KEY } from './vocabulary.ts';

/** Formats a source as people cite it: `docs/search.md:12-30` or `commit 1a2b3c4d`. */
export function citeSource({ path, startLine, endLine, commit, url, note, session }: Source): string {
  if (session) return `session ${session}`;
  if (!path) return url ?? (commit ? `commit ${commit.slice(0, 8)}` : (note ?? ''));
  if (!startLine) return path;
  return endLine && endLine !== startLine ? `${path}:${startLine}-${endLine}` : `${path}:${startLine}`;
}

type Sourced = { sources: Source[] };

/** Returns the session that a session note quotes, whether or not the note has been shared. */
export const sessionOf = ({ sources }: Sourced): Source | undefined => sources.find(({ session }) => session);

/** Returns the commit if the memory is an ingested commit message. */
export function commitOf({ externalId, sources }: Sourced & { externalId: string | null }): string | undefined {
  return externalId?.startsWith('commit:') ? sources[0]?.commit : undefined;
}

export const isDecisionRecord = ({ externalId }: { externalId: string | null }): boolean =>
  !!externalId?.startsWith('doc:') && externalId.endsWith(RECORD_KEY);

/** Returns false for a decision record that was never accepted, or has been withdrawn. */
export const isInForce = ({ sources }: Sourced): boolean =>
  ['accepted', 'partly superseded'].includes(sources[0]?.decisionStatus ?? 'accepted');

function describeDecisionStatus({ sources = [] }: Partial<Sourced>): string | undefined {
  const { decisionStatus, supersededBy = [] } = sources[0] ?? {};
  const successors = supersededBy.map((reference) => (/^\d+$/.test(reference) ? `ADR ${reference}` : reference));
  const reasons = {
    accepted: undefined,
    'partly superseded': 'parts of this decision were superseded',
    proposed: 'this decision is only proposed',
    rejected: 'this decision was rejected',
    deprecated: 'this decision is deprecated',
    superseded: `this decision was superseded${successors.length > 0 ? ` by ${successors.join(', ')}` : ''}`,
  };
  return decisionStatus && reasons[decisionStatus];
}

const LONGEST_WHOLE = 5000;

/** Session notes, commits and decision records are told whole, since a passage of one would mislead. */
export const isToldWhole = (memory: Sourced & { externalId: string | null; text: string }): boolean =>
  (!!(sessionOf(memory) ?? commitOf(memory)) || isDecisionRecord(memory)) && memory.text.length <= LONGEST_WHOLE;

/** Returns true if only the caller can read the memory: it is in their user model, or is their session note. */
export const isPrivate = (memory: { project: string; private?: boolean }): boolean =>
  memory.project === USER_MODEL || !!memory.private;

/** Parses `PATH`, `PATH:LINE` or `PATH:FROM-TO`. */
export function parseFileReference(reference: string): { path: string; startLine?: number; endLine?: number } {
  const [, path = reference, from, to = from] = /^(.+):(\d+)(?:-(\d+))?$/s.exec(reference) ?? [];
  return from === undefined ? { path } : { path, startLine: Number(from), endLine: Number(to) };
}

/** This label passes no verdict, since only a reader can tell whether the later note replaces the earlier. */
export const LATER = 'later, on the same subject';

/** Returns the results in order, each followed by those of its later notes that are not already in the list. */
export function withLaterNotes<Result extends MemoryWithLater>(results: Result[]): (Result & { follows?: Result })[] {
  const told = new Map<string, Result & { follows?: Result }>();
  for (const result of results) {
    if (!told.has(result.id)) told.set(result.id, result);
    for (const note of result.later ?? []) {
      const own = results.find(({ id }) => id === note.id) ?? { score: 0, outdatedBy: [], contradicts: [], ...note };
      if (!told.has(note.id)) told.set(note.id, { ...(own as Result), follows: result });
    }
  }
  return [...told.values()];
}

/** Returns what a reader must know before trusting a search result. */
export function cautionsOf(
  result: Pick<
    SearchResult,
    'staleReason' | 'outdatedBy' | 'contradicts' | 'commit' | 'codeChanges' | 'later' | 'occurredAt'
  > &
    Partial<Sourced>,
): string[] {
  const { commit, codeChanges = [], later = [] } = result;
  const laterNotes = later
    .filter(({ id }) => id !== commit?.undoneBy?.memoryId)
    .map(({ id, occurredAt }) => `${id} of ${occurredAt.slice(0, 10)}`)
    .join(', ');
  return [
    ...(laterNotes ? [`of ${result.occurredAt.slice(0, 10)}; ${LATER}: ${laterNotes}`] : []),
    ...[describeDecisionStatus(result) ?? []].flat(),
    ...(commit?.undoneBy ? [describeUndoing(commit.undoneBy)] : []),
    ...codeChanges.map(
      ({ path, commit, at }) => `${path} has changed since, last in commit ${commit.slice(0, 8)} of ${at.slice(0, 10)}`,
    ),
    ...(result.staleReason ? [`${negativeMarkOf(result) ? '' : 'stale: '}${result.staleReason}`] : []),
    ...(result.outdatedBy.length ? [`may be outdated by ${result.outdatedBy.join(', ')}`] : []),
    ...(result.contradicts.length ? [`conflicts with ${result.contradicts.join(', ')}`] : []),
  ];
}

function describeUndoing({ commit, kind, authoredAt, subject }: CommitCitation): string {
  const by = `commit ${commit.slice(0, 8)} of ${authoredAt.slice(0, 10)}`;
  if (kind === 'revert') return `reverted by ${by}`;
  const what = kind === 'security' ? ', a security fix' : subject && `, ${JSON.stringify(subject)}`;
  return `may no longer hold: its lines have since been replaced by ${by}${what}`;
}

export function describeActor({ kind, name, via }: Actor): string {
  return kind === 'agent' ? `${name} (agent${via ? ` ${via}` : ''})` : name;
}

/** Replaces the memory ids that an answer cites with numbers, which are easier to read. */
export function withNumberedCitations(
  answer: string,
  citations: { memoryId: string }[],
  mark = (number: string) => number,
): string {
  return citations.reduce(
    (text, { memoryId }, index) => text.replaceAll(`[${memoryId}]`, () => mark(`[${index + 1}]`)),
    answer,
  );
}

export const titleOf = ({ action, reason }: Proposal): string =>
  action.type === 'add' ? (action.memory.summary ?? action.memory.text) : reason;
