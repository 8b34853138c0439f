/**
 * How the text binds a value to a name, which decides what an unquoted word is.
 * - `literal`: in a shell, URL or connection string, a word is the value itself.
 * - `setting`: on a line of YAML or INI it usually is, but such a line may be code.
 * - `code`: a word is a variable.
 * - `prose`: a word is just the sentence's next word.
 */
export type Syntax = 'literal' | 'setting' | 'code' | 'prose';

export interface Link {
  name: string;
  example: string;
  /** Matches from the end of the name to the start of the value. */
  pattern: RegExp;
  /** This is absent if the syntax depends on the rest of the line. */
  syntax?: Syntax;
}

/** The ways in which a value follows its name. The first that matches is used. In an example, `§` is the secret. */
export const LINKS: Link[] = [
  {
    name: 'name and value as two fields',
    example: '{"name": "DB_PASSWORD", "value": "§"}',
    pattern:
      /\\?["']?,?\s{0,60}(?:[+-] {1,60}|--)?\\?["']?(?:(?:Parameter)?value|(?<=--)body)\\?["']?(?: {0,40}[:=] {0,4}| (?=["'\w]*[\d"']))/iy,
    syntax: 'setting',
  },
  {
    name: 'XML element',
    example: '<db-password>§</db-password>',
    pattern: /(?:"?|<\/\w{1,20}>\s{0,60}<(?:value|string))>(?:<!\[CDATA\[)?(?=[^<\s]{1,2000}<\/)/y,
    syntax: 'literal',
  },
  {
    name: 'default of a shell variable',
    example: '${DB_PASSWORD:-§}',
    pattern: /(?<=\$\{[\w.]{1,80}):[-=]?(?!\?)/y,
    syntax: 'literal',
  },
  {
    name: 'default of a Terraform variable',
    example: 'variable "db_password" {\n  type = string\n  default = "§"\n}',
    pattern: /" \{[^{}]{0,200}?\bdefault {0,20}= /y,
    syntax: 'code',
  },
  {
    name: 'fallback in code',
    example: 'process.env.DB_PASSWORD ?? "§"',
    pattern: /["']?[\])]? (?:\|\||\?\?|or) (?=["'])/y,
    syntax: 'code',
  },
  {
    name: 'name and value as two arguments',
    example: "define('DB_PASSWORD', '§');",
    pattern: /(?<=\( ?["'][\w.-]{1,80})["'], {0,20}(?=["'][^\n"']{1,200}["'] ?\))/y,
    syntax: 'prose',
  },
  {
    name: 'argument of a setter',
    example: 'source.setPassword("§");',
    pattern: /(?<=\b(?:set|with)\w{1,40}|\.[Pp]assword)\((?=["'][^\n"']{1,200}["']\))/y,
    syntax: 'code',
  },
  {
    name: 'typed declaration',
    example: 'const apiKey: string = "§"',
    pattern: /(?:\??: ?[\w&'[\]|. ]{1,30}?| string|\[\d{0,4}\]) ?= ?(?=["'`])/y,
    syntax: 'code',
  },
  {
    name: 'assignment',
    example: 'db.password      = §',
    pattern: /[\\"'`*\]]{0,3}[ \t]{0,60}(?:=>|[:?]?=(?![=~])|:(?!:)|：)(?:\*\*(?= ))?[ \t]{0,60}/y,
  },
  { name: 'table cell', example: '| password | § |', pattern: /[`*]{0,2} {1,60}\| {1,60}/y, syntax: 'prose' },
  {
    name: 'sentence',
    example: 'The password for the staging database is §',
    pattern:
      /[`*]{0,2}(?: (?:for|of|on|to)(?: [\w.@'-]{1,40}){1,4}?)?(?:(?: is| was| to|'s)(?: now| still| just| [a-z]{3,12}ly| set to)?:?|:| [-–—=→]|(?<=[Pp]assword) ->) /y,
    syntax: 'prose',
  },
  {
    name: 'flag or directive',
    example: 'deploy --password §',
    pattern: /[ \t]{1,60}(?:\\\r?\n[ \t]{0,60})?|(?=\r?\n)/y,
  },
];

/** Only indentation, a list's or a diff's mark, a comment's sign or a line number comes before a setting's name. */
const LINE_START = /^(?:[\w./-]+:\d+:)?[\s\d:→|>#*+-]*$/;
/** Nothing but a comment or an escaped line end follows the value. */
export const LINE_END = /^\s*(?:$|#|\\n)/;

/** Reads the syntax off a line, which is `before`, the name, the sign, the value and `rest`. */
export function syntaxOf(before: string, name: string, sign: string, rest: string): Syntax {
  const isFlag = /(?:^|[\s"'`[])--?$/.test(before) || (name.startsWith('D') && before.endsWith('-'));
  if (!/[:=：]/.test(sign)) {
    if (/^\s*(?:ENV|setx?|setenv) $/.test(before)) return 'literal';
    // A flag's help has its description after a gap, and a sentence about a flag goes on in words.
    const isSentence = /^ [a-z]+(?: [a-z]|[.,]?$)/.test(rest) || /\b(?:the|and|or) --?$/.test(before);
    return isFlag && sign === ' ' && !isSentence ? 'setting' : 'prose';
  }
  const opensArgument = /[(,] ?$/.test(before);
  const isArgument = opensArgument || /^[,)]/.test(rest);
  // Code is indented, and the `name=value` of a settings file is not.
  const isStatement = sign.includes('=') && (/^\s+$/.test(before) || /^(?:self|this)\./.test(name));
  if (sign === '=') {
    const isInList = /[;?&]$/.test(before) || /^[,;&][\w.]+=/.test(rest);
    if (isFlag || isInList || (name === name.toUpperCase() && !opensArgument)) return 'literal';
    return isArgument || isStatement || /^;\s*$/.test(rest) ? 'code' : 'setting';
  }
  if (!isStatement && LINE_START.test(before) && LINE_END.test(rest)) return 'setting';
  return isArgument || /[="']/.test(sign) || /^\s*[;|&?=+{}]/.test(rest) ? 'code' : 'prose';
}
