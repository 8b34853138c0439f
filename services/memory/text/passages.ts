/** This is about 120 tokens. A small embedding model blurs the meaning of anything longer. */
export const PASSAGE_LENGTH = 500;
/** A passage ends with its paragraph if it has at least this length. */
const PARAGRAPH_LENGTH = 200;
/** A shorter repeated line, such as a closing brace, is kept as part of its surroundings. */
const REPEAT_LENGTH = 20;

/** Matches a full stop before a space, or a line's end. A table's row counts as one sentence. */
const SENTENCE_END = /^\|.*\n|[.!?]["')\]]?(?=\s)|[。！？\n]/gm;

interface Span {
  start: number;
  end: number;
}

/** Cuts a text into passages of whole sentences. A sentence that repeats an earlier one, as logs do, is left out. */
export function passagesOf(text: string): string[] {
  if (text.length <= PASSAGE_LENGTH) return [text.trim()];
  const passages: Span[] = [];
  const seen = new Set<string>();
  let open: Span | undefined;
  for (const { start, end } of sentenceSpans(text)) {
    const sentence = text.slice(start, end).trim();
    const isRepeat = sentence.length >= REPEAT_LENGTH && seen.has(sentence);
    const endsParagraph =
      !sentence &&
      open &&
      open.end - open.start >= PARAGRAPH_LENGTH &&
      /\n\r?\n$/.test(text.slice(Math.max(0, end - 3), end));
    seen.add(sentence);
    if (isRepeat || endsParagraph) open = undefined;
    else if (open && end - open.start <= PASSAGE_LENGTH) open.end = end;
    else if (sentence) passages.push((open = { start, end }));
  }
  return passages.map(({ start, end }) => text.slice(start, end).trim().toWellFormed());
}

/** Splits a text into sentences. The end of a line ends a sentence too. */
export function sentencesOf(text: string): string[] {
  return Array.from(sentenceSpans(text), ({ start, end }) => text.slice(start, end).trim().toWellFormed()).filter(
    Boolean,
  );
}

function* sentenceSpans(text: string): Generator<Span> {
  let start = 0;
  const ends = Array.from(text.matchAll(SENTENCE_END), (match) => match.index + match[0].length);
  for (const end of [...ends, text.length]) {
    while (start < end) {
      const lastSpace = text.slice(start, start + PASSAGE_LENGTH).lastIndexOf(' ');
      const cut = end - start <= PASSAGE_LENGTH ? end : start + (lastSpace > 0 ? lastSpace : PASSAGE_LENGTH);
      yield { start, end: cut };
      start = cut;
    }
  }
}

/** Returns at most `length` characters. A longer text is cut between words where possible, and ends in an ellipsis. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  if (length < 1) return '';
  const head = text.slice(0, length - 1);
  const lastSpace = head.search(/\s\S*$/);
  return `${(lastSpace > length / 2 ? head.slice(0, lastSpace) : head.replace(/[\ud800-\udbff]$/, '')).trimEnd()}…`;
}

export function isQuestion(text: string): boolean {
  return /[?？]$/.test(text.trimEnd().slice(-1));
}
