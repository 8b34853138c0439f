import type { Actor } from './schemas/access.ts';
import type { Source } from './schemas/memory.ts';
import type { Proposal } from './schemas/proposal.ts';

/** A source as people cite it: `docs/search.md:12-30`, `commit 1a2b3c4d`. */
export function citeSource({ path, startLine, endLine, commit, url, note }: Source): string {
  if (!path) return url ?? (commit ? `commit ${commit.slice(0, 8)}` : (note ?? ''));
  if (!startLine) return path;
  return endLine && endLine !== startLine ? `${path}:${startLine}-${endLine}` : `${path}:${startLine}`;
}

/** Reads `PATH`, `PATH:LINE` or `PATH:FROM-TO`. */
export function parseFileReference(reference: string): { path: string; startLine?: number; endLine?: number } {
  const [, path = reference, from, to = from] = /^(.+):(\d+)(?:-(\d+))?$/s.exec(reference) ?? [];
  return from === undefined ? { path } : { path, startLine: Number(from), endLine: Number(to) };
}

/** What a reader must know before trusting a search result. */
export function cautionsOf(result: {
  staleReason: string | null;
  outdatedBy: string[];
  contradicts: string[];
}): string[] {
  return [
    ...(result.staleReason ? [`stale: ${result.staleReason}`] : []),
    ...(result.outdatedBy.length ? [`may be outdated by ${result.outdatedBy.join(', ')}`] : []),
    ...(result.contradicts.length ? [`conflicts with ${result.contradicts.join(', ')}`] : []),
  ];
}

export function describeActor({ kind, name, via }: Actor): string {
  return kind === 'agent' ? `${name} (agent${via ? ` ${via}` : ''})` : name;
}

/** An answer cites by id, and people read numbers. */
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
