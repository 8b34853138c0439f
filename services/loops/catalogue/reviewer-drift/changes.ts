import { setImmediate as breathe } from 'node:timers/promises';
import { parsePatch, type StructuredPatch } from 'diff';
import { messageOf } from '#contracts';

const LONGEST_LINE = 1000;
/** In these files, and in those without an extension, a comment starts with `#`. */
const HASH_COMMENTS = /\.(?:pyi?|rb|sh|bash|ya?ml|toml|pl|r|exs?|tf|cfg|ini)$|(?:^|\/)[^./]+$/i;
/** A string in any of the three quotes. One in double quotes may be cut off by the end of the line. */
const STRING = /"(?:[^"\\]|\\.)*(?:"|\\?$)|(?<!\\)'(?:[^'\\]|\\.)*'|`[^`]*`/g;
/** The start of a comment such as `# why`. */
const HASH_COMMENT = /(?:^|\s)#/;
/** The start of a comment such as `// why`, or a later line of a block comment. */
const SLASH_COMMENT = /(?:^|\s)\/[/*]|^\*(?: |\/|$)/;
/** Triple quotes open a string if text follows them, or if `=` or `(` comes before them. */
const OPENS_DOCSTRING = /^\s*r?"""\S|[=(]\s*[rf]?"""/;
/** A line that opens with one of these keywords is code, however much it reads like prose. */
const PYTHON_STATEMENT = /^(?:if|elif|for|while|return|assert|from|import|raise|async|with|yield|and|or|not|except)\b/;
/** Python's word operators are masked, so that `a if b else c` is not taken for a sentence. */
const PYTHON_OPERATOR = /\b(?:if|else|for|in|is|not|and|or|as)\b/g;
/** A backtick or four words in a row mark a line of a docstring: "Rounds the total up". */
const PROSE = /`|(?:^| )[A-Za-z]+ [a-z]+ [a-z]+ [a-z]+/;

export interface Line {
  /** The line's number in the new file. For a removed line, it is where the line would be. */
  number: number;
  oldNumber: number;
  text: string;
  /** The text without comments. */
  code: string;
  /** The text without comments, and with its strings emptied. */
  bare: string;
}

export interface Hunk {
  added: Line[];
  removed: Line[];
  /** The whole hunk, with the lines around the change. */
  text: string;
}

export interface FileChange {
  path: string;
  oldPath: string;
  status: 'added' | 'deleted' | 'changed';
  hunks: Hunk[];
  added: Line[];
  removed: Line[];
}

export interface Changes {
  files: FileChange[];
  /** The parts of the diff that were cut off or garbled. */
  unreadable: string[];
}

/** Reads a diff file by file, so that one file that is cut off does not make the others unreadable. */
export async function readDiff(diff: string): Promise<Changes> {
  // eslint-disable-next-line no-control-regex
  const plain = diff.replace(/^\uFEFF|\x1b\[[\d;]*m|\r(?=\n)/g, '').replace(/^ +$/gm, '');
  const changes: Changes = { files: [], unreadable: [] };
  for (const part of plain.split(/(?<=\n)(?=diff --git )/)) {
    try {
      for (const patch of parsePatch(part)) if (patch.newFileName) changes.files.push(fileOf(patch));
    } catch (error) {
      changes.unreadable.push(`${part.slice(0, 200).split('\n')[0]}: ${messageOf(error).slice(0, 100)}`.toWellFormed());
    }
    await breathe();
  }
  return changes;
}

function fileOf({ oldFileName = '', newFileName = '', hunks: given, isCreate, isDelete }: StructuredPatch): FileChange {
  const status =
    isCreate || oldFileName === '/dev/null' ? 'added' : isDelete || newFileName === '/dev/null' ? 'deleted' : 'changed';
  const [before, after] = [oldFileName.replace(/^a\//, ''), newFileName.replace(/^b\//, '')];
  const path = status === 'deleted' ? before : after;
  const hunks = given.map(({ oldStart, newStart, lines }): Hunk => {
    const hunk = { added: [] as Line[], removed: [] as Line[], text: lines.join('\n') };
    const side = (sign: string): string[] =>
      lines.filter((line) => (line[0] ?? ' ') === ' ' || line[0] === sign).map((line) => line.slice(1, LONGEST_LINE));
    const [olds, news] = [withoutComments(path, side('-')), withoutComments(path, side('+'))];
    let [oldNumber, number] = [oldStart, newStart];
    for (const line of lines) {
      const sign = line[0] ?? ' ';
      if (sign === '+' || sign === '-') {
        const code = sign === '+' ? news[number - newStart]! : olds[oldNumber - oldStart]!;
        const text = line.slice(1, LONGEST_LINE).toWellFormed();
        hunk[sign === '+' ? 'added' : 'removed'].push({
          number: Math.max(number, 1),
          oldNumber,
          text,
          code,
          bare: code.replace(STRING, '""'),
        });
      }
      if (sign === ' ' || sign === '+') number++;
      if (sign === ' ' || sign === '-') oldNumber++;
    }
    return hunk;
  });
  return {
    path,
    oldPath: status === 'added' ? path : before,
    status,
    hunks,
    added: hunks.flatMap(({ added }) => added),
    removed: hunks.flatMap(({ removed }) => removed),
  };
}

/** A hunk may begin inside a comment or a docstring, so a line that reads like prose is taken for one. */
function withoutComments(path: string, lines: string[]): string[] {
  const [isPython, mark] = [/\.pyi?$/.test(path), HASH_COMMENTS.test(path) ? HASH_COMMENT : SLASH_COMMENT];
  const firstQuotes = isPython ? lines.findIndex((line) => line.includes('"""')) : -1;
  const opens = OPENS_DOCSTRING.test(lines[firstQuotes] ?? '') || /:\s*$/.test(lines[firstQuotes - 1] ?? ':');
  let isInDocstring = firstQuotes >= 0 && !opens;
  return lines.map((text) => {
    const line = text.trim();
    const quotes = isPython ? line.split('"""').length - 1 : 0;
    const isDocstring = isInDocstring || quotes > 0;
    if (quotes % 2 === 1) isInDocstring = !isInDocstring;
    const comment = line.replace(STRING, (string) => '"'.repeat(string.length)).search(mark);
    const code = comment < 0 ? line : line.slice(0, comment).trim();
    const isProse =
      isPython &&
      !PYTHON_STATEMENT.test(code) &&
      PROSE.test(code.replace(STRING, (string) => (string[0] === '`' ? '`' : '""')).replace(PYTHON_OPERATOR, '_'));
    return isDocstring || isProse ? '' : code;
  });
}

/**
 * Returns the lines of one side that the other lacks, so that a line that was only moved or indented does not count.
 */
export function onlyIn(lines: Line[], others: Line[]): Line[] {
  const keyOf = ({ text }: Line): string => text.replace(/\s+/g, '');
  const spare = new Map<string, number>();
  for (const key of others.map(keyOf)) spare.set(key, (spare.get(key) ?? 0) + 1);
  return lines.filter((line) => {
    const left = spare.get(keyOf(line)) ?? 0;
    spare.set(keyOf(line), left - 1);
    return left <= 0;
  });
}
