import type { Actor, Change, Memory, MemoryChanges, MemoryInput } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import { newId } from '#platform/ids';
import { digestsOf, isVerifyMark } from '../anchors/marks.ts';
import { analyse } from '../text/analyse.ts';
import { shorten } from '../text/passages.ts';
import type { VersionRecord } from './entities.ts';

/** Describes one version of a memory before it is stored. */
export interface Version extends Omit<Memory, 'project' | 'private' | 'relations'> {
  occurredGiven: boolean;
  /** This is when the text last changed. */
  wordedAt: string;
}

/** Describes a stored version, without the columns that only lookups and ranking read. */
export type StoredVersion = Omit<VersionRecord, 'contentHash' | 'novelty' | 'asks' | 'tellsTime' | 'replacedAt'>;

export type Revision = MemoryChanges | (Omit<MemoryChanges, 'status'> & { status: Version['status'] });

export interface Authorship {
  actor: Actor;
  at: string;
  change: Change;
}

const SUMMARY_LENGTH = 160;
const KEYWORDS = 10;
/** Keywords come from a text's opening, so that a long one is not analysed twice in full. */
const KEYWORD_SAMPLE = 20_000;

/** A writer controls these fields. Two versions that agree on them count as the same. */
const CONTENT = [
  'status',
  'text',
  'summary',
  'type',
  'tags',
  'importance',
  'confidence',
  'sources',
  'occurredAt',
  'speaker',
  'staleReason',
] as const;

export function firstVersion(input: MemoryInput, { actor, at, change }: Authorship): Version {
  return {
    id: newId('m'),
    version: 1,
    status: 'active',
    text: input.text,
    summary: input.summary ?? summaryOf(input.text),
    keywords: keywordsOf(input.text),
    type: input.type ?? 'note',
    tags: cleanTags(input.tags ?? []),
    importance: input.importance ?? 3,
    confidence: input.confidence ?? 1,
    sources: input.sources ?? [],
    occurredAt: input.occurredAt ?? at,
    occurredGiven: !!input.occurredAt,
    thread: input.thread ?? null,
    speaker: input.speaker ?? null,
    externalId: input.externalId ?? null,
    staleReason: null,
    author: actor,
    change,
    changedBy: actor,
    createdAt: at,
    wordedAt: at,
    updatedAt: at,
    deletedAt: null,
  };
}

/** A field that the revision leaves out stays as it is, and one that it sets to null goes back to its default. */
export function nextVersion<Current extends Version>(
  current: Current,
  revision: Revision,
  { actor, at, change }: Authorship,
): Current {
  const given = Object.fromEntries(Object.entries(revision).filter(([, value]) => value !== undefined));
  const isReworded = revision.text !== undefined && revision.text !== current.text;
  // A summary or a warning describes one text, so a new text drops it.
  const kept = {
    ...current,
    summary: isReworded ? null : ownSummary(current),
    occurredAt: current.occurredGiven ? current.occurredAt : null,
  };
  const content = firstVersion({ ...kept, ...given }, { actor, at: current.createdAt, change });
  const status = revision.status ?? current.status;
  // A version is never dated before the one that it replaces, even if two replicas' clocks differ.
  const updatedAt = at > current.updatedAt ? at : current.updatedAt;
  const isReanchored = isVerifyMark(current.staleReason) && digestsOf(content.sources) !== digestsOf(current.sources);
  const keptStaleReason = isReworded || isReanchored ? null : current.staleReason;
  return {
    ...current,
    ...content,
    id: current.id,
    version: current.version + 1,
    status,
    staleReason: revision.staleReason === undefined ? keptStaleReason : revision.staleReason,
    author: current.author,
    wordedAt: isReworded ? updatedAt : current.wordedAt,
    updatedAt,
    deletedAt: status === 'deleted' ? updatedAt : null,
  };
}

/** Returns the revision that restores this version's content. */
export function revisionTo(version: Version): Revision {
  const content = Object.fromEntries(CONTENT.map((field) => [field, version[field]]));
  return { ...content, occurredAt: version.occurredGiven ? version.occurredAt : null };
}

export function saysTheSame(a: Version, b: Version): boolean {
  return CONTENT.every((field) => canonicalJson(a[field]) === canonicalJson(b[field]));
}

/** Returns a hash that is equal for two writes if the second only duplicates the first. */
export function contentHash({ text, thread, speaker, occurredAt, occurredGiven }: Version): string {
  return sha256(JSON.stringify([text, thread, speaker, occurredGiven ? occurredAt : null])).slice(0, 32);
}

/** Returns the summary only if a writer supplied it, since a derived one adds nothing to the text. */
export function ownSummary({ text, summary }: Pick<Version, 'text' | 'summary'>): string | null {
  return summary === summaryOf(text) ? null : summary;
}

/** Returns the time that the writer gave, or else the time of the last change to the text. */
export const timeOf = ({ occurredGiven, occurredAt, wordedAt }: Version): string =>
  occurredGiven ? occurredAt : wordedAt;

/** A superseded memory stays in the indexes, so that a match on it can lead to its successor. */
export const isIndexed = ({ status }: Pick<Version, 'status'>): boolean =>
  status === 'active' || status === 'superseded';

export function isNewer(a: StoredVersion, b: StoredVersion): boolean {
  return timeOf(a) === timeOf(b) ? a.sequence > b.sequence : timeOf(a) > timeOf(b);
}

export const byArrival = (a: StoredVersion, b: StoredVersion): number => a.sequence - b.sequence;

export function cleanTags(tags: string[]): string[] {
  return [...new Set(tags.map((tag) => tag.trim().toLowerCase()).filter(Boolean))];
}

function summaryOf(text: string): string {
  return shorten(
    text
      .trimStart()
      .slice(0, SUMMARY_LENGTH * 8)
      .replace(/\s+/g, ' ')
      .trim(),
    SUMMARY_LENGTH,
  ).toWellFormed();
}

function keywordsOf(text: string): string[] {
  const counts = new Map<string, { surface: string; count: number }>();
  for (const { surface, parts } of analyse(text.slice(0, KEYWORD_SAMPLE))) {
    const term = parts.join();
    if (surface.length < 2 || surface.length > 40 || /^\d+$/.test(surface)) continue;
    const entry = counts.get(term) ?? { surface, count: 0 };
    counts.set(term, { ...entry, count: entry.count + 1 });
  }
  return [...counts.values()]
    .sort((a, b) => b.count - a.count)
    .slice(0, KEYWORDS)
    .map(({ surface }) => surface);
}
