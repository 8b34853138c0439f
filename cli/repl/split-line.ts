/** Quotes group words only at word boundaries, so that "don't" needs no escaping. */
const WORD = /(--[\w-]+=)?(?:"([^]*?(?<!\\))"|'([^]*?)'|“([^]*?)”)(?=\s|$)|\S+/g;

/** For each command that stores text, this is the number of words before the text. */
const WORDS_BEFORE_TEXT = new Map<string | undefined, number>(Object.entries({ add: 1, edit: 2 }));

export function splitLine(line: string): string[] {
  const words = Array.from(line.matchAll(WORD), ([typed, option = '', double, single, curly]) => {
    const quoted = double?.replaceAll('\\"', '"') ?? single ?? curly;
    return { typed, bare: quoted === undefined ? typed : option + quoted };
  });
  // A line may be pasted from a shell or the manual.
  if (words[0]?.typed === 'memory') words.shift();
  const textStart = WORDS_BEFORE_TEXT.get(words[0]?.typed.toLowerCase()) ?? Infinity;
  const isOption = (index: number): boolean => !!words[index]?.typed.startsWith('--');
  const isText = (index: number): boolean =>
    index >= textStart && index < words.length && !isOption(index) && !isOption(index - 1);
  // Quotes around a part of a memory's text belong to that text.
  const isPartOfText = (index: number): boolean => isText(index) && (isText(index - 1) || isText(index + 1));
  return words.map(({ typed, bare }, index) => (isPartOfText(index) ? typed : bare));
}
