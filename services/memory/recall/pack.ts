import { cautionsOf, citeSource, isPrivate, isToldWhole, LATER, withLaterNotes, type SearchResult } from '#contracts';
import { shorten } from '../text/passages.ts';
import { distinctEvidence } from './selection.ts';

const PACK_HEADING = '## Relevant memory';

const MIN_SHARE_OF_BEST = 0.3;
/** A smaller budget leaves out the heading, so that all of it goes to evidence. */
const MIN_BUDGET_FOR_HEADING = 200;
/** A shortened memory says too little below this length. */
const MIN_SHORTENED_LENGTH = 24;
const TAGS_SHOWN = 4;

export interface Pack {
  text: string;
  memoryIds: string[];
}

/**
 * Fills the budget with the best distinct evidence. A memory that does not fit is skipped, so that a smaller one still
 * can.
 */
export function pack(results: SearchResult[], budget: number): Pack {
  const lines = budget >= MIN_BUDGET_FOR_HEADING ? [PACK_HEADING] : [];
  const memoryIds: string[] = [];
  const evidence = distinctEvidence(results, MIN_SHARE_OF_BEST);
  let room = budget - lines.reduce((used, line) => used + line.length + 1, 0);
  for (const result of evidence) {
    if (memoryIds.includes(result.id)) continue;
    // Later notes get their room first, so that a memory which they may have changed never pushes them out.
    const later = withLaterNotes([result]).filter(({ id, follows }) => follows && !memoryIds.includes(id));
    const [isFirst, isAlone] = [memoryIds.length === 0, evidence.length === 1 && later.length === 0];
    const laterEntries = later.flatMap((note) => {
      const entry = entryOf(note, Math.floor(room / (later.length + 1)), { mayShorten: isFirst, isAlone });
      return entry ? { id: note.id, entry } : [];
    });
    const left = room - laterEntries.reduce((used, { entry }) => used + entry.length + 1, 0);
    const entry = entryOf(result, left, { mayShorten: isFirst, isAlone });
    const isComplete = !!entry && (isFirst || laterEntries.length === later.length);
    const given = isComplete ? [{ id: result.id, entry }, ...laterEntries] : isFirst ? laterEntries : [];
    for (const { id, entry } of given) {
      lines.push(entry);
      memoryIds.push(id);
      room -= entry.length + 1;
    }
  }
  return { text: memoryIds.length > 0 ? lines.join('\n') : '', memoryIds };
}

/** Returns the fullest form of an entry that fits. A caution is never left off. */
function entryOf(
  result: SearchResult & { follows?: SearchResult },
  room: number,
  { mayShorten, isAlone }: { mayShorten: boolean; isAlone: boolean },
): string | undefined {
  const later = result.follows ? [`${LATER}, of ${result.occurredAt.slice(0, 10)}`] : [];
  const notes = [...later, ...(isPrivate(result) ? ['private'] : []), ...cautionsOf(result)];
  const head = `- (${result.id}) ${notes.map((caution) => `{${oneLine(caution)}} `).join('')}`;
  const tags = result.tags.length > 0 ? `[${oneLine(result.tags.slice(0, TAGS_SHOWN).join(', '))}] ` : '';
  const speaker = result.speaker ? `${oneLine(result.speaker)}, ${result.occurredAt.slice(0, 10)}: ` : '';
  const source = result.sources[0] ? ` (${oneLine(citeSource(result.sources[0]))})` : '';
  const passage = indented(result.excerpt ?? result.text);
  // A long memory comes whole only if that leaves room for the others.
  const whole =
    result.text.length <= (isAlone || isToldWhole(result) ? room : room / 2) ? indented(result.text) : passage;
  const forms = [whole, passage].map((body) => head + tags + speaker + body + source).concat(head + speaker + passage);
  const fitting = forms.find((form) => form.length <= room);
  if (fitting || !mayShorten || room - head.length < MIN_SHORTENED_LENGTH) return fitting;
  return head + shorten(speaker + passage, room - head.length);
}

/** Later lines are indented, so that no text can pose as another entry or as a heading. */
function indented(text: string): string {
  return text
    .trim()
    .split(/[\n\r\u2028\u2029]/)
    .filter((line) => line.trim())
    .join('\n  ');
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ');
}
