export const REDACTED = '[REDACTED]';

export type Range = readonly [start: number, end: number];

/** Secrets known by their own shape, or by what stands around them. Group `secret` is what goes. */
const SHAPES = [
  /(?<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s\\:,]|-(?!-)){20,}(?:-----END [A-Z ]{0,50}-----)?)/dg,
  /(?<!\w|[\w-]-)(?<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})/dg,
  /(?<!\w|[\w-]-)(?<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|hf_|whsec_|AIza|tmem_|xox[abeprs]-|npm_(?=[A-Za-z\d]{36})|shp(?:at|ca|pa|ss)_|lin_api_|ops_eyJ)(?=[\w-]{0,60}[A-Z\d])[\w-]{20,})/dg,
  /\b(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16})\b/dg,
  /:\/\/[^\s:/@[]{0,200}:(?!\d+[/?#])(?<secret>\S{1,300}?)@(?=[\w[][^\s@/]{0,255}(?:[\s/]|$))/dg,
  /:\/\/(?<secret>\w{24,300})@/dg,
  /\b(?:Authorization["']?: ?["']?(?:Basic|Bearer|Token) (?![A-Z_]+\b)|Bearer (?=[\w.~+/-]{0,200}[\d=]))(?<secret>[\w.~+/-]{12,}=*)/dg,
  /\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,100}:(?<secret>[^\s"']{4,300})/dg,
  /\bmysql\w* [^\n]{0,200}?(?<= )-p(?<secret>[^\s"']{4,300})/dg,
  /\bCookie: (?<secret>[\w.-]{1,100}=[^\s"']{16,})/dg,
  /<(?:password|secret|token|apiKey)>(?<secret>[^<\s]{6,500})<\//dgi,
];

const SECRET_NAME =
  /(?<name>pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|pass|auth)|secret(?:[_ -]?(?:access[_ -]?)?key(?:[_-]?base)?)?|token|credentials?|(?:api|access|private|signing|encryption|account|license|master)[_ -]?key|(?<weak>[_-]key))(?<suffix>(?:_[a-z\d]{1,20}){1,2})?/;
/** What may lead from a name to its value: in a shell, JSON, YAML, Markdown, typed code, SQL or prose. */
const SIGN =
  /[\\"'`*\]]{0,3}(?<sign>(?:: ?string)?[ \t]{0,8}(?:=>|=(?!=)|:=?)\*{0,2}[ \t]{0,8}|\r?\n[ \t]{0,40}value: | is | )/;
const VALUE = /(?=(?<value>\\?(?<quote>["'`])(?<quoted>[^\n]{1,500}?)\\?\k<quote>|(?<bare>[^\s"'`]{1,500})))/;
const ASSIGNMENT = new RegExp(SECRET_NAME.source + SIGN.source + VALUE.source, 'dgi');

/** Stands in for a secret, or says where one is kept. */
const PLACEHOLDER =
  /^(?:\$\{?[A-Za-z_]\w*\}?$|\$[({]|<.*>$|\{\{|%\w+%$|\[REDACTED\]|[*x.…]+$|your[-_]|(?:process\.env|os\.environ|env|secrets)[.[]|(?:true|false|null|none|undefined|enabled|disabled|required|string)$)/i;
const CODE_OR_PATH =
  /^(?:[A-Za-z_][\w.]*[(<[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|[A-Z]+(?:_[A-Z]+)+$|(?:~|\.\.?)?\/[\w.-]+\/[a-z_./-]*$|https?:|\w+=\[REDACTED)/;
/** Has digits and is no secret: `SHA-256`, `base64url`, `256-bit`, `regcred-v2`. */
const TECHNICAL_WORD =
  /^(?:(?:sha|aes|rsa|base|utf|[hre]s|md|oauth|ed|pbkdf|argon|u?int)-?\d+[a-z-]*$|\d+-[a-z]+$|[a-z-]+-v\d+$)/i;

/** Replaces what these patterns find, and what was `found` by other means. Small enough for a hook to load. */
export function redactByPatterns(
  text: string,
  found: Range[] = [],
  keepLines = false,
): { text: string; redactions: number } {
  const ranges = [...shapeRanges(text), ...assignedRanges(text), ...found].sort((a, b) => a[0] - b[0]);
  let [redacted, position, redactions] = ['', 0, 0];
  for (const [start, end] of ranges) {
    if (start >= position) {
      redacted += text.slice(position, start) + REDACTED;
      redactions++;
    }
    if (keepLines) redacted += text.slice(Math.max(start, position), end).replace(/[^\n]+/g, '');
    position = Math.max(position, end);
  }
  return { text: redacted + text.slice(position), redactions };
}

function* shapeRanges(text: string): Generator<Range> {
  for (const shape of SHAPES) {
    for (const { groups, indices } of text.matchAll(shape)) {
      if (indices?.groups?.secret && !PLACEHOLDER.test(groups?.secret ?? '')) yield indices.groups.secret;
    }
  }
}

function* assignedRanges(text: string): Generator<Range> {
  let end = 0;
  for (const { groups = {}, indices, index } of text.matchAll(ASSIGNMENT)) {
    if (index < end) continue;
    const start = (indices?.groups?.quoted ?? indices?.groups?.bare)?.[0];
    const value = groups.quoted ?? groups.bare?.replace(/(?:[,;.)}]{1,3}|[&;]\w+=.*)$/, '') ?? '';
    if (start === undefined || !isSecretValue(value, groups, text.slice(Math.max(0, index - 2), index) === '--'))
      continue;
    // A value is read only so far; the rest of a longer one goes too.
    const rest = groups.bare?.length === 500 ? text.slice(start + value.length).search(/[\s"'`]|$/) : 0;
    end = start + value.length + rest;
    yield [start, end];
  }
}

/** The less the name and the sign say that a secret follows, the more the value itself must look like one. */
function isSecretValue(
  value: string,
  { name = '', weak, suffix, sign = '', quoted }: Record<string, string | undefined>,
  isFlag: boolean,
): boolean {
  const letters = (word: string): string => word.toLowerCase().replace(/[^a-z]/g, '');
  if (value.length < 6 || PLACEHOLDER.test(value) || CODE_OR_PATH.test(value) || TECHNICAL_WORD.test(value))
    return false;
  if (/^[a-z_]+$/i.test(value) && letters(value).endsWith(letters(name)) && value.length < name.length + 6)
    return false;
  const isRandom = /^[\w+/=.~-]{16,}$/.test(value) && (value.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 3;
  if (isRandom || weak || suffix) return isRandom;

  const isPassword = /^(?:pass\w+|pwd)$/i.test(name);
  const isMixed = /[a-z]/i.test(value) && /[\d!@#$%^&*+]/.test(value);
  if (/^(?:auth|pass)$/i.test(name)) return isMixed && sign.includes('=');
  if (sign === ' ') return isMixed && (isFlag || (isPassword && quoted !== undefined));
  if (sign === ' is ') return isMixed;
  if (/^\d+$/.test(value)) return isPassword || name === name.toUpperCase();
  const isDeliberate =
    sign === '=' || name === name.toUpperCase() || (quoted !== undefined && !/^(?:token|credential)/i.test(name));
  return isMixed || isDeliberate;
}
