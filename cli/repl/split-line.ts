/** A quote groups words only where it opens a word and its twin ends one, so that "don't" needs no escaping. */
const WORD = /(--[\w-]+=)?(?:"([^]*?(?<!\\))"|'([^]*?)'|“([^]*?)”)(?=\s|$)|\S+/g;

export function splitLine(line: string): string[] {
  return Array.from(line.matchAll(WORD), ([word, option = '', double, single, curly]) => {
    const quoted = double?.replaceAll('\\"', '"') ?? single ?? curly;
    return quoted === undefined ? word : option + quoted;
  });
}
