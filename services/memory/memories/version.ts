import type { Actor, Change, Memory, MemoryChanges, MemoryInput } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import { newId } from '#platform/ids';
import { digestsOf, isVerifyMark } from '../anchors/marks.ts';
import { analyse } from '../text/analyse.ts';
import { shorten } from '../text/passages.ts';
import type { VersionRecord } from './entities.ts';

/** One version of a memory, before it is stored. */
export interface Version extends Omit<Memory, 'project' | 'private' | 'relations'> {
  occurredGiven: boolean;
  /** When its text last changed. */
  wordedAt: string;
}

/** A version that has been stored, without the columns that only lookups and ranking read. */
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

/** What a writer controls. Two versions that agree on these say the same. */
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
  // A summary or a warning belongs to the text that it was given for.
  const kept = {
    ...current,
    summary: isReworded ? null : ownSummary(current),
    occurredAt: current.occurredGiven ? current.occurredAt : null,
  };
  const content = firstVersion({ ...kept, ...given }, { actor, at: current.createdAt, change });
  const status = revision.status ?? current.status;
  // Never before the version that it replaces, whatever the clocks of two replicas say.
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

/** The revision that makes a memory say what this version said. */
export function revisionTo(version: Version): Revision {
  const content = Object.fromEntries(CONTENT.map((field) => [field, version[field]]));
  return { ...content, occurredAt: version.occurredGiven ? version.occurredAt : null };
}

export function saysTheSame(a: Version, b: Version): boolean {
  return CONTENT.every((field) => canonicalJson(a[field]) === canonicalJson(b[field]));
}

/** Equal for two writes of which the second is a plain repeat. */
export function contentHash({ text, thread, speaker, occurredAt, occurredGiven }: Version): string {
  return sha256(JSON.stringify([text, thread, speaker, occurredGiven ? occurredAt : null])).slice(0, 32);
}

/** The summary, if a writer gave it: only then does it say something that the text does not. */
export function ownSummary({ text, summary }: Pick<Version, 'text' | 'summary'>): string | null {
  return summary === summaryOf(text) ? null : summary;
}

/** When it happened if the writer said so, and otherwise when it was last put into words. */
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
