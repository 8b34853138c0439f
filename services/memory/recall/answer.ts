import { cautionsOf, type SearchResult } from '#contracts';
import type { Pack } from './pack.ts';
import { distinctEvidence } from './selection.ts';

export const INSUFFICIENT_ANSWER = 'The evidence is insufficient: nothing remembered answers this.';

const LEAST_SHARE_OF_BEST = 0.85;
const MOST_QUOTES = 3;

/** Without a language model, the answer is the best passages themselves, each with its citation. */
export function quotedAnswer(results: SearchResult[]): Pack {
  const evidence = distinctEvidence(results, LEAST_SHARE_OF_BEST);
  const isCorrected = (result: SearchResult): boolean => evidence.some(({ id }) => result.outdatedBy.includes(id));
  const quoted = evidence.filter((result) => !isCorrected(result)).slice(0, MOST_QUOTES);
  const paragraphs = quoted.map((result) => {
    const passage = (result.excerpt ?? result.text).replace(/^#{1,6} .*\n+(?=.)/, '').trim();
    const cautions = cautionsOf(result)
      .map((caution) => ` (${caution})`)
      .join('');
    return `${result.speaker ? `${result.speaker}: ` : ''}${passage}${cautions} [${result.id}]`;
  });
  return { text: paragraphs.join('\n\n'), memoryIds: quoted.map(({ id }) => id) };
}
