import type { Completion } from '#platform/language-model';
import type { VersionRow } from '../memories/version-table.ts';
import { areTwoEvents, isCommit, type FoundPair } from '../pairs/pair-finder.ts';
import { termsOf } from '../text/analyse.ts';
import { readReply } from './reply.ts';
import { mergeOf, MAX_RETIRED, allPairsOf, type Candidate } from './steps.ts';

const ANSWER_TOKENS = 2000;
const INSTRUCTIONS = `You tidy a store of memories. Find those that are about the very same thing and would be better as one.
Reply with one JSON object and nothing else, with exactly these members:
{"exact_duplicates":[{"survivor":"KEY","superseded":["KEY"],"reason":"WHY"}],"synthesized_replacements":[{"survivor":"KEY","superseded":["KEY"],"text":"NEW TEXT","reason":"WHY"}]}
exact_duplicates is only for memories with identical texts.
In synthesized_replacements, the text replaces the survivor and the superseded memories. It must differ from the survivor's text, keep every fact, name, number and command that still holds, and add nothing.
Leave alone memories that are merely related, or that contradict each other. Use each key at most once. Supersede at most ${MAX_RETIRED} memories in all. A reason is one short sentence without keys. Leave a list empty if nothing belongs in it.`;

/** Short keys cost fewer tokens than ids, and are harder to copy wrongly. */
const keyed = (memories: VersionRow[]): Map<string, VersionRow> =>
  new Map(memories.map((memory, index) => [`m${index + 1}`, memory]));

export function questionAbout(projectId: number, memories: VersionRow[]): Completion {
  const given = [...keyed(memories)].map(([key, { text, occurredAt }]) => ({
    key,
    date: occurredAt.slice(0, 10),
    text,
  }));
  return {
    projectId,
    feature: 'dream',
    instructions: INSTRUCTIONS,
    data: { memories: given },
    maxTokens: ANSWER_TOKENS,
  };
}

/** Returns the model's replacements that are safe to offer, and the number of its suggestions that were discarded. */
export function synthesesIn(
  answer: string,
  given: VersionRow[],
  pairs: FoundPair[],
): { candidates: Candidate[]; discarded: number } | { refusal: string } {
  const byKey = keyed(given);
  const reply = readReply(answer, new Map([...byKey].map(([key, { text }]) => [key, text])));
  if ('refusal' in reply) return reply;
  const memoriesOf = (group: { survivor: string; superseded: string[] }): VersionRow[] =>
    [group.survivor, ...group.superseded].map((key) => byKey.get(key)!);

  const candidates = reply.synthesized_replacements.flatMap(({ text, reason, ...group }): Candidate[] => {
    const memories = memoriesOf(group);
    const sources = memories.map((memory) => memory.text);
    return mayBeOne(memories, pairs) && isDrawnFrom(text, sources)
      ? [{ kind: 'synthesis', action: mergeOf(memories, text), reason, memories }]
      : [];
  });
  // Exact copies are found without the model, so its list of them is only used to count its mistakes.
  const inexact = reply.exact_duplicates.filter((group) => new Set(memoriesOf(group).map(({ text }) => text)).size > 1);
  return { candidates, discarded: inexact.length + reply.synthesized_replacements.length - candidates.length };
}

/**
 * Refuses to merge contradictions, which a person must settle, commits, which are history, and stale memories, whose
 * warning a new text would clear.
 */
function mayBeOne(memories: VersionRow[], pairs: FoundPair[]): boolean {
  const ids = memories.map(({ id }) => id);
  return (
    !memories.some((memory) => memory.staleReason || isCommit(memory)) &&
    !allPairsOf(memories).some(([a, b]) => areTwoEvents(a, b)) &&
    !pairs.some(
      ({ kind, olderId, newerId }) => kind === 'contradiction' && ids.includes(olderId) && ids.includes(newerId),
    )
  );
}

/**
 * Refuses a text that keeps no word of one source, which would silently delete that source, or that has a number which
 * no source has.
 */
export function isDrawnFrom(text: string, sources: string[]): boolean {
  const numbersIn = (words: string): string[] => words.match(/\d+/g) ?? [];
  const [terms, known] = [new Set(termsOf(text)), new Set(sources.flatMap(numbersIn))];
  return (
    sources.every((source) => termsOf(source).some((term) => terms.has(term))) &&
    numbersIn(text).every((number) => known.has(number))
  );
}
