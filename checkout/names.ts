// Finds file names and identifiers by pattern, without parsing any language.

const LONGEST_LINE = 300;
const NAME = '[A-Za-z_$][\\w$]{2,79}';
const MODIFIERS = '(?:(?:export|default|pub(?:\\([a-z]+\\))?|public|private|protected|static|async|abstract|final) )*';

const DEFINITIONS = [
  // `def merge_records`, `export class Ledger`, `func (s *Server) Close`
  `^\\s*${MODIFIERS}(?:def|function\\*?|fn|fun|func(?: \\([^)]*\\))?|class|struct|enum|interface|trait|type) +(${NAME})`,
  // `export const rateFor =`, but not a local variable
  `^${MODIFIERS}(?:const|let|var|val) +(${NAME})`,
  // `MAX_ATTEMPTS = 7`, `#define PAGE_SIZE`
  `^(?:#define )?([A-Z][A-Z\\d]*_[A-Z\\d_]+) `,
  // `  async close(force) {`, `public int size() {`
  `^\\s*${MODIFIERS}(?:[\\w<>[\\]*]+ )?[#*]?(?!(?:for|while|switch|catch|return|function)\\b)(${NAME})\\([^()]*\\)[^;=()]*\\{\\s*$`,
].map((source) => new RegExp(source));

/** Returns the names of the functions, types and constants that these lines define. */
export function definedIn(lines: string[]): string[] {
  const names = lines.flatMap((line) =>
    line.length > LONGEST_LINE ? [] : DEFINITIONS.flatMap((pattern) => pattern.exec(line)?.[1] ?? []).slice(0, 1),
  );
  return [...new Set(names)];
}

const TOKEN = /[\w$@~./\\-]+\(?/g;
/** The stem needs two letters or more, so that "e.g" and "v1.2" are not taken for files. */
const FILE_NAME = /^\.?[\w@-]*[A-Za-z][\w-][\w.-]*\.[a-z][a-z\d]{0,5}$/;
const COMPOUND = /[A-Za-z\d]_[A-Za-z\d]|[a-z\d][A-Z]/;
const IS_NAME = new RegExp(`^${NAME}$`);
const CODE_SPAN = /`([\w$.]{3,80})(?:\(\))?`/g;

/** Returns true for a spelling that only code uses, such as `max_age` or `maxAge`. */
export const isCompound = (name: string): boolean => COMPOUND.test(name);

/**
 * Returns the files and identifiers that a text names. A plain word counts only if it is called or in backticks. Only
 * the file name of an absolute path is kept, since the rest is particular to one machine.
 */
export function namedIn(prose: string): { files: string[]; symbols: string[] } {
  const [files, symbols] = [new Set<string>(), new Set<string>()];
  const spans = new Set(Array.from(prose.matchAll(CODE_SPAN), ([, span]) => span));
  for (const token of prose.replace(/\b[a-z]{2,8}:\/\/\S+/g, ' ').match(TOKEN) ?? []) {
    if (token.length > LONGEST_LINE) continue;
    const isCalled = token.endsWith('(');
    const word = token.replace(/\(?$/, '').replace(/[.-]+$/, '');
    const path = word.replaceAll('\\', '/').replace(/^@?(?:\.\/)?/, '');
    const fileName = path.slice(path.lastIndexOf('/') + 1);
    if (!isCalled && FILE_NAME.test(fileName)) files.add(/^(?:[/~]|\.\.)/.test(path) ? fileName : path);
    if (path.includes('/')) continue;
    // `ledger.close` may be a file or a method, so it is taken as both.
    const parts = word.split('.');
    for (const [index, part] of parts.entries()) {
      const isCode = isCompound(part) || ((isCalled || spans.has(word)) && index === parts.length - 1);
      if (isCode && IS_NAME.test(part)) symbols.add(part);
    }
  }
  return { files: [...files], symbols: [...symbols] };
}

/** Returns each way in which a text may name the file: `a/b/c.ts`, `b/c.ts` and `c.ts`. */
export function endingsOf(path: string): string[] {
  return path.split('/').map((_, index, parts) => parts.slice(index).join('/'));
}
