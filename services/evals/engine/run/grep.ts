/** Words that nobody would grep for. */
const FILLER = new Set(
  `a about after all am an and any are as at be before but by can could did do does for from get had has have how i if
  in into is it its know me much must my not of on or our should so that the their them then there these they this to
  up us use used was we were what when where which who why will with would you your`.split(/\s+/),
);

/**
 * Acts like `grep -i` for each word of the question. Notes with more of the words come first, and later notes win ties.
 */
export function grep<Note extends { text: string }>(
  notes: Note[],
  question: string,
  { onlyBest = false } = {},
): Note[] {
  const words = question.toLowerCase().match(/[\p{L}\p{N}_]+(?:[./-][\p{L}\p{N}_]+)*/gu) ?? [];
  const patterns = [...new Set(words)].filter((word) => word.length > 1 && !FILLER.has(word));
  const matches = notes
    .map((note) => {
      const text = note.text.toLowerCase();
      return { note, count: patterns.filter((pattern) => text.includes(pattern)).length };
    })
    .filter(({ count }) => count > 0)
    .reverse()
    .sort((a, b) => b.count - a.count);
  return matches.filter(({ count }) => !onlyBest || count === matches[0]?.count).map(({ note }) => note);
}
