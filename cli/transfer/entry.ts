import { LIMITS } from '#contracts/limits';

/** `place` tells a person where the record is in the file. `ignored` lists its keys that are not fields of a memory. */
export type Entry =
  | { place: string; record: Record<string, unknown>; isPrivate?: boolean; ignored?: string[] }
  | { place: string; failure: string }
  | { place: string; ignored: string[] };

const FIELDS =
  `id text summary type tags importance confidence thread speaker status externalId occurredAt createdAt updatedAt
  deletedAt staleReason sources relations history author change changedBy`.split(/\s+/);
/** Other programs use these names for our fields. */
const OTHER_NAMES = { memory: 'text', content: 'text', note: 'text', title: 'summary', categories: 'tags' };
/** An export holds these fields too, but the store derives them again. */
const DERIVED = ['project', 'version', 'keywords'];

const spellingOf = (key: string): string => key.replace(/[\s_-]/g, '').toLowerCase();
const OWN_FIELDS = new Map(FIELDS.map((field) => [spellingOf(field), field]));
const OTHER_FIELDS = new Map(Object.entries(OTHER_NAMES));

export const fieldNamed = (key: string): string | undefined =>
  OWN_FIELDS.get(spellingOf(key)) ?? OTHER_FIELDS.get(spellingOf(key));

/** Accepts a record as people type it: `Text`, `created_at`, tags with commas, or an empty string for no date. */
export function entryOf(place: string, value: unknown): Entry {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return { place, failure: 'it is not an object with a "text"' };
  const own = new Set(Object.keys(value).map((key) => OWN_FIELDS.get(spellingOf(key))));
  const [record, ignored]: [Record<string, unknown>, string[]] = [{}, []];
  for (const [key, item] of Object.entries(value)) {
    const field = fieldNamed(key);
    const isTaken = !OWN_FIELDS.has(spellingOf(key)) && (own.has(field) || Object.hasOwn(record, field ?? ''));
    if (field && !isTaken) record[field] = item;
    else if (item !== '' && item !== null && !DERIVED.includes(key)) ignored.push(key);
  }
  for (const [field, item] of Object.entries(record)) if (item === '' && field !== 'text') delete record[field];
  // Our exports have an object as `author`. A plain name there is taken as the speaker.
  if (typeof record.author === 'string') record.speaker ??= record.author;
  if (typeof record.tags === 'string') record.tags = record.tags.split(/[,;]/);
  for (const field of ['importance', 'confidence']) {
    const number = typeof record[field] === 'string' && /^\s*\d*[.,]?\d+(?:e[+-]?\d+)?\s*$/i.exec(record[field])?.[0];
    if (number) record[field] = Number(number.replace(',', '.'));
  }
  if (typeof record.status === 'string') record.status = record.status.trim().toLowerCase();
  if (depthOf(record) >= LIMITS.nesting - 2) return { place, failure: 'it is nested too deeply' };
  return { place, record, ...(ignored.length > 0 && { ignored }) };
}

function depthOf(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null || depth > LIMITS.nesting) return depth;
  return Object.values(value).reduce<number>((deepest, item) => Math.max(deepest, depthOf(item, depth + 1)), depth);
}
