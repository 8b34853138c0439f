import { cautionsOf, sessionOf, withLaterNotes, type SearchResult } from '#contracts';
import { shorten } from '../text/passages.ts';
import type { Pack } from './pack.ts';
import { quotationOf } from './quotation.ts';

export const INSUFFICIENT_ANSWER = 'The evidence is insufficient: nothing remembered answers this.';

const NEAREST_HEADING = 'Nothing remembered clearly answers this. These are only the nearest memories:';
/** After code, the citation goes on its own line, or it would be copied with the code. */
const ENDS_IN_CODE = /\n(?:```| {4}).*$/;
/** The subsections of an introduction may take this many characters in all. */
const SUBSECTIONS_LENGTH = 4000;

/**
 * Without a language model, the answer is the best passages themselves, each with its citation. `subsections` follow
 * the first, which introduces them.
 */
export function quotedAnswer(chosen: SearchResult[], subsections: SearchResult[], isWeak: boolean): Pack {
  const quoted = withLaterNotes([...chosen.slice(0, 1), ...subsections, ...chosen.slice(1)]);
  const paragraphs = quoted.map((result) => {
    const passage = subsections.some(({ id }) => id === result.id)
      ? shorten(result.text, Math.floor(SUBSECTIONS_LENGTH / subsections.length))
      : sessionOf(result)
        ? result.text
        : quotationOf(result.text, result.excerpt);
    // A caution comes first, because a reader may stop at the passage's first sentence.
    const lead = [
      ...(result.follows ? [`Later, on the same subject (${result.occurredAt.slice(0, 10)}):`] : []),
      ...cautionsOf(result).map((caution) => `(${caution})`),
      ...(result.speaker ? [`${result.speaker}:`] : []),
    ];
    return `${[...lead, passage].join(' ')}${ENDS_IN_CODE.test(passage) ? '\n' : ' '}[${result.id}]`;
  });
  return {
    text: [...(isWeak ? [NEAREST_HEADING] : []), ...paragraphs].join('\n\n'),
    memoryIds: quoted.map(({ id }) => id),
  };
}
