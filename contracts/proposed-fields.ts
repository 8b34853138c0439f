import { citeSource } from './citation.ts';
import { LIMITS } from './limits.ts';
import type { Memory, MemoryChanges, MemoryInput, Source } from './schemas/memory.ts';
import { collapseWhitespace } from './text.ts';

type Field = Exclude<keyof MemoryInput | keyof MemoryChanges, 'text'>;
export type Content = { [Name in Field | 'text']?: Memory[Name] | null };

/**
 * Describes what each field becomes when it is set to null. The type makes a new field fail to compile until it is
 * listed.
 */
const DEFAULTS: Record<Field, string> = {
  status: 'active',
  summary: 'the start of the text',
  type: 'note',
  tags: 'none',
  importance: '3',
  confidence: '1',
  staleReason: 'none',
  occurredAt: 'the time of writing',
  speaker: 'none',
  thread: 'none',
  externalId: 'none',
  sources: 'none',
};
const FIELDS = Object.keys(DEFAULTS) as Field[];
const HASHES = /^[\da-f]+(?:\.(?:lines|text|blob|folder)[\da-f.]*)?$/;

/** Describes all of a source, since a citation leaves out much that an approval would store. */
export function describeSource(source: Source): string {
  const citation = citeSource(source);
  const cited = ['kind', ...(source.path && !source.session && source.startLine ? ['startLine', 'endLine'] : [])];
  const rest = Object.entries(source).flatMap(([name, value]: [string, Source[keyof Source]]) => {
    if (value === undefined || cited.includes(name)) return [];
    const text = name === 'written' ? 'hashes of lines' : [value].flat().join(' ');
    const shown = (name === 'fingerprint' || name === 'commit') && HASHES.test(text) ? text.slice(0, 8) : text;
    return citation.includes(shown) ? [] : `${name} ${shown}`;
  });
  return rest.length > 0 ? `${citation} (${rest.join(', ')})` : citation;
}

function describeField(field: Field, content: Content): string {
  const value = field === 'sources' ? content.sources?.map(describeSource) : content[field];
  return [value ?? []].flat().join(', ') || DEFAULTS[field];
}

/** Describes each field that this content sets, except the text. */
export function fieldsSetBy(content: Content): [Field, string][] {
  return FIELDS.filter((field) => content[field] !== undefined).map((field) => [field, describeField(field, content)]);
}

/** Returns true if the summary was derived from the text: it is all of it, or its start with an ellipsis. */
function opensText({ text, summary }: Content): boolean {
  const whole = collapseWhitespace(text ?? '');
  return summary?.endsWith('…') ? whole.startsWith(summary.slice(0, -1)) : summary === whole;
}

/** Lists the fields besides the text that would change, including those that a new text resets. */
export function fieldChanges(before: Memory, given: Content): { field: Field; before: string; after: string }[] {
  const isReworded = (given.text ?? before.text) !== before.text;
  const after = isReworded
    ? { ...given, summary: given.summary ?? null, staleReason: given.staleReason ?? null }
    : given;
  const onlyFollowsText = isReworded && opensText(before) && (!after.summary || opensText(after));
  return fieldsSetBy(after)
    .map(([field, value]) => ({ field, before: describeField(field, before), after: value }))
    .filter((change) => change.before !== change.after && !(change.field === 'summary' && onlyFollowsText));
}

const keyOf = (source: Source): string => JSON.stringify(source, Object.keys(source).sort());

/** Returns the fields that the kept memory gets when the others are merged into it. */
export function mergedFields(
  all: Pick<Memory, 'tags' | 'sources' | 'importance'>[],
): Pick<Memory, 'tags' | 'sources' | 'importance'> {
  const sources = new Map(all.flatMap((memory) => memory.sources).map((source) => [keyOf(source), source]));
  return {
    tags: [...new Set(all.flatMap(({ tags }) => tags))].slice(0, LIMITS.tags),
    sources: [...sources.values()].slice(0, LIMITS.sources),
    importance: Math.max(...all.map(({ importance }) => importance)),
  };
}
