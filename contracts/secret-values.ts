/** What a value looks like by itself: a placeholder, code, a message, or something generated. */

export const REDACTED = '[REDACTED]';

export type Range = readonly [start: number, end: number];

/** A value is judged by its start, which bounds the work at each place in a text. */
export const JUDGED_LENGTH = 200;

/**
 * Joins patterns into one. The redactor's examples are comments, and not the entries that `anyOf` takes, to keep the
 * hook's bundle small.
 */
export const either = (patterns: RegExp[], flags = ''): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

/** A reference to a variable, or a slot of a template. */
const VARIABLE = either([
  // A shell or PHP variable: `$NAME`, `$config->key`.
  /^\\?\$+(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*\d?|(?:[A-Z][a-z]+)+|\d)(?:$|[.:/[\\"']|->)/,
  // An interpolation: `${name}`, `$(command)`, `{{ name }}`, `{name}`.
  /^(?:\\?[$#][({]|\{\{|\{[\w.[\]'"]*\}$)/,
  // A slot in brackets: `<your key>`, `<%= name %>`, `[name]`.
  /^(?:<[\w .|:/-]+>$|<%|<[A-Za-z-]+$|\[[A-Za-z _-]+\]$)/,
  // A slot between marks, or of printf: `%NAME%`, `%s`, `__NAME__`, `@NAME@`.
  /^(?:%\w+%|(?:%(?:\(\w+\))?[sv]\W?){1,4}|__\w+__|@\w+@)$/,
  // An interpolation further inside the value: `prefix-${name}`.
  /\$\{[a-z]\}|[$#]\{[A-Za-z_][\w.]{2,}[}(:[ ]|\$\([a-z]{2,} /,
]);
/** What people and tools write in place of a secret. */
const STAND_IN = either(
  [
    // A value that is masked or cut short: `[REDACTED]`, `xxxx`, `abc...`.
    /^(?:\[(?:REDACTED|PURGED)\]|[*x.…•#_-]+$|.{0,12}(?:\.\.\.|…|\*{4}|x{6}))/,
    // An instruction to the reader: `your-key`, `insert_token`, `key-goes-here`.
    /^(?:your|(?:insert|replace|enter|put)[-_ ]|.*[-_ ]here$)/,
    // A look-up: `process.env.KEY`, `secrets.TOKEN`.
    /^(?:process\.env|os\.environ|env|secrets)[.[]/,
    // An encrypted value, or an address in a vault: `ENC[…]`, `op://…`, `arn:…`.
    /^(?:ENC[[(]|(?:op|vault|arn|ref\+\w+):)/,
  ],
  'i',
);
/** What settings and type declarations have where a secret could be. */
const KEYWORD =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|(?:en|dis)abled|required|optional|invalid|incorrect|missing|expired|default|hidden|masked|redacted|filtered|inherit|include|omit|same-origin|read|write|str(?:ing)?|text|bytes|bool(?:ean)?|number|int(?:eger)?|object|any|unknown|never|void|function|async|await|new|typeof|this|self|bearer|basic)$/i;

/** Whether the value stands in for a secret, or says where one is kept. */
export function isPlaceholder(value: string): boolean {
  const start = value.slice(0, JUDGED_LENGTH);
  return VARIABLE.test(start) || STAND_IN.test(start) || KEYWORD.test(start);
}

const LOCATION = either([
  // A Unix path: `/run/secrets/db`, `~/.ssh/id`.
  /^(?:~|\.\.?)?\/(?:[A-Z]?[a-z_.][\w.-]*(?:\/[\w.@:-]*)*)?$/,
  // A Windows path or a URL: `C:\keys`, `https://…`.
  /^(?:[A-Za-z]:\\|[a-z][a-z\d+]*:\/\/)/,
  // A file with a known extension: `certs/server.pem`.
  /^[\w./-]+\.(?:pem|key|crt|json|ya?ml|txt|env|p12|[jt]sx?|py|html|md)$/,
]);

/** Whether the value is a path or a URL. Base64 may start with a slash too, so a random value does not count. */
export const isLocation = (value: string): boolean =>
  LOCATION.test(value) && (/[.:_-]/.test(value) || !isRandom(value.replaceAll('/', '')));

const WORDS = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g;

/** The words and numbers in a name, whichever way it is written: `dbPassword2` has db, password and 2. */
export const wordsOf = (name: string): string[] => (name.match(WORDS) ?? []).map((word) => word.toLowerCase());

/** Generated text changes between letters, capitals and digits far more often than words do. */
function isScrambled(value: string): boolean {
  const words = value.match(WORDS) ?? [];
  const length = words.join('').length;
  const switches = value.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0;
  return (switches >= 3 && length < 4.5 * words.length) || (words.length >= 5 && length < 2.7 * words.length);
}

/** Whether the value looks like a generated key, in hex, base64 or the like. */
export const isRandom = (value: string): boolean =>
  /^(?:\w{2,10}:)?[\w+/=.~%|-]{16,}$/.test(value) &&
  ((/[A-Za-z\d+/]{9}/.test(value) && isScrambled(value)) || /(?:^|[:_-])[\da-f]{32}/i.test(value));

/**
 * Whether a password manager could have made the value. It may have brackets and dots as code does, but it has no
 * words.
 */
export function isNoise(value: string): boolean {
  if (!/[A-Z]/.test(value) || !/[a-z]/.test(value) || value.length < 10 || /[\s"']|[a-z]{5}/.test(value)) return false;
  const words = wordsOf(value);
  return words.length >= 5 && words.join('').length < 2.3 * words.length;
}

/** Letters that nobody could pronounce. */
export const isGibberish = (value: string): boolean =>
  /^[a-z]{10,}$/.test(value) && /[^aeiouy]{5}/.test(value) && !/pass|pwd|secret|token|key/.test(value);

/** Words that mix letters with digits or symbols, as passwords do, and are no secrets. */
const TECHNICAL_WORD = either(
  [
    // An algorithm, an encoding or a numbered name: `SHA-256`, `base64url`, `regcred-v2`.
    /^(?:[a-z]+-)?(?:sha|aes|rsa|base|utf|[hrep]s|md|oauth|ed|pbkdf|argon|u?int|uuid|pkcs|x|v)-?\d{1,5}(?:[a-z]{0,3}|\.\d|(?:-[a-z\d]+)+)$/,
    // A number in a compound: `3rd-party`, `256-bit`, `s3-compatible`.
    /^(?:\d(?:st|nd|rd|th)\b|\d+[+-][a-z-]*$|[a-z]\d-[a-z]+$)/,
    // A version: `^1.2.3`.
    /^[~^<>=v]*\d+\.[\dx]+\.[\dx]+(?:-[a-z\d.]+)?$/,
    // A colour: `#f8f8f2`.
    /^#[\da-f]{6}$/,
    // A flag: `--use-http2`.
    /^--[a-z]+(?:-[a-z]+\d*)*(?:=|$)/,
    // A duration or a size: `30m`, `128bits`.
    /^\d+(?:ms|[smhd]|days?|bits?)$/,
  ],
  'i',
);

export const isTechnicalWord = (value: string): boolean => TECHNICAL_WORD.test(value);

/** One word of letters with digits or symbols, as password rules ask. */
export const isMixed = (value: string): boolean =>
  /^\S{6,}$/.test(value) && /[a-z]/i.test(value) && /[\d!@#$%^&*+]/.test(value) && !isTechnicalWord(value);

/** From 8 to 64 characters, with a small letter, a capital, a digit and a symbol. */
const EVERY_KIND_OF_CHARACTER = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.+[!#$%&*@^])[A-Za-z\d][\w!#$%&*@^+?~-]{7,63}$/;

/** Symbols that belong to an address or a generated name: `%2F`, `Bug#53857`, `Cart@1b6d3586`, `checkout@v4`. */
const ADDRESS_PART = /%[\dA-Fa-f]{2}|#\d{5}|@[\da-f]{7,8}$|\$\$\w{5}|[@$]v?\d$|#[A-Z][a-z]*\d{0,3}$/;

/**
 * Whether the value has every kind of character that password rules ask for, and does not look like code or an address.
 */
export function isStrongPassword(value: string): boolean {
  if (!EVERY_KIND_OF_CHARACTER.test(value)) return false;
  const isAddress = ADDRESS_PART.test(value);
  const isArithmetic = value
    .split(/[*+^%&-]{1,2}/)
    .every((part) => isIdentifier(part) || /^(?:0[xo]\w+|\d{1,3}|\de\d)?$/.test(part));
  // `OAuth2Client!` ends a sentence, unlike `Summer2024!` and `Passw0rd!`.
  const isExclaimed = /^\w+[!?]+$/.test(value) && !/\d[a-z]|\d{3}[!?]/.test(value);
  return !isAddress && !isArithmetic && !isExclaimed;
}

/** A name that a programmer could have given: `openai_key`, `sessionToken`, `s3Key`. */
export const isIdentifier = (value: string): boolean =>
  /^[A-Za-z_$#][\w$]*$/.test(value) && !/\d{3}|.\$./.test(value) && !isScrambled(value);

/** Captures the member in `.token`, `?.token`, `->token` or `::token`. */
const MEMBER_ACCESS = /^(?:[?!]?\.|->|::)([A-Za-z_$#]\w*)(?![\w@#%^&])/;

/** A call, an index, a generic type, a member or an operator. `rest` is what follows it on its line. */
export function isExpression(value: string, rest: string): boolean {
  const [, operator, name = '', after = ''] = /^([-!&*+@:]{0,2})([\w$#]*)(.*)$/s.exec(value)!;
  if (!name) return /^(?:[([{]|[^\w\s]+$|\/[\^[(\\]|\.[a-z])/i.test(value) && !/^.[^\s()[\]{}]*\d/.test(value);
  if (!isIdentifier(name) && !isTechnicalWord(name)) return false;
  const member = MEMBER_ACCESS.exec(after)?.[1];
  if (member) return !isRandom(member) && !/\d{4}$/.test(member);
  if (/^(?:\?\.)?[([<]/.test(after)) return /[)\]>]/.test(after + rest) || /[([<{,]$/.test(after);
  return operator !== '' && after === '' && !/\d/.test(name);
}

/** A message such as "must not be empty" has one of these words, and a passphrase seldom does. */
const FUNCTION_WORD =
  /\b(?:the|an?|is|are|was|be|must|should|not|no|to|of|for|your|you|at|in|or|and|with|if|from|has|have|does|do|can|cannot|please|required|invalid|too)\b/i;
const SECRET_WORD = /pass(?:word|wd|phrase)|secret|token|credential|\bkey\b/i;

export const mentionsSecret = (value: string): boolean => SECRET_WORD.test(value);

/** Text that opens as a sentence does, or that is to be joined to more: "Mot de passe", "Enter it: ". */
const SENTENCE_SHAPE = /^[A-ZÀ-Þ][a-zß-ž]+,? [a-zß-ž]{2}|^\s|[\s:]$/;

/** Words that tell somebody something, unlike the unrelated words of a passphrase. `\p{L}` is slow to compile. */
export const isMessage = (value: string): boolean =>
  /^[\u0370-\uffff]{3}/.test(value) ||
  (/\s/.test(value) && (FUNCTION_WORD.test(value) || mentionsSecret(value) || SENTENCE_SHAPE.test(value)));
