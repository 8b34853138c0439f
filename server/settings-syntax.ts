export interface Assignment {
  name: string;
  value: string;
  line: number;
  /** This is true if a `#` in the middle of an unquoted word began a comment, which the author may not have meant. */
  isCutShort: boolean;
}

const COMMENT = String.raw`[^\S\n]*(?:#.*)?(?:\n|$)`;
const BLANK = new RegExp(COMMENT, 'y');
const ASSIGNMENT = new RegExp(
  String.raw`[^\S\n]*(?:export[^\S\n]+)?(?<name>[A-Za-z_][\w.-]*)[^\S\n]*=[^\S\n]*` +
    String.raw`(?:(?<quote>['"\x60])(?<quoted>(?:(?!\k<quote>)[^])*)\k<quote>|(?<bare>(?:[^\s'"\x60#][^#\n]*)?))(?<rest>${COMMENT})`,
  'y',
);

/**
 * Parses the dotenv format. Node's `parseEnv` drops the setting after an indented comment or a line of spaces, and
 * neither it nor the dotenv package reports the lines that it skips.
 */
export function parseSettings(content: string): { assignments: Assignment[]; unreadableLines: number[] } {
  const text = content.replace(/\r\n?/g, '\n');
  const assignments: Assignment[] = [];
  const unreadableLines: number[] = [];
  for (let [offset, line] = [0, 1]; offset < text.length;) {
    BLANK.lastIndex = ASSIGNMENT.lastIndex = offset;
    const match = BLANK.exec(text) ?? ASSIGNMENT.exec(text);
    if (!match) unreadableLines.push(line);
    if (match?.groups) {
      const { name = '', quote, quoted = '', bare, rest = '' } = match.groups;
      const value = bare?.trim() ?? (quote === '"' ? quoted.replaceAll('\\n', '\n') : quoted);
      assignments.push({ name, value, line, isCutShort: /\S$/.test(bare ?? '') && rest.startsWith('#') });
    }
    const read = match?.[0] ?? /^[^\n]*\n?/.exec(text.slice(offset))![0];
    offset += read.length;
    line += read.split('\n').length - 1;
  }
  return { assignments, unreadableLines };
}
