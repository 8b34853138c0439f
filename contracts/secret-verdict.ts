import { LINE_END, type Syntax } from './secret-links.ts';
import type { NameKind } from './secret-names.ts';
import {
  isExpression,
  isGibberish,
  isIdentifier,
  isLocation,
  isMessage,
  isMixed,
  isNoise,
  isPlaceholder,
  isRandom,
  isTechnicalWord,
  mentionsSecret,
  wordsOf,
} from './secret-values.ts';

export interface Assignment {
  name: string;
  kind: NameKind;
  syntax: Syntax;
  /** The value without its quotes. */
  value: string;
  isQuoted: boolean;
  /** What follows the value on its line. */
  rest: string;
}

/** The less the name and the syntax say that a secret follows, the more the value itself must look like one. */
export function isSecret(assignment: Assignment): boolean {
  const { name, kind, syntax, value, isQuoted, rest } = assignment;
  if (value.length < 4 || isPlaceholder(value) || isLocation(value) || isTechnicalWord(value)) return false;
  if (isNoise(value) && (syntax === 'literal' || (kind !== 'key' && syntax !== 'code'))) return true;
  if (isGibberish(value) && LINE_END.test(rest) && (syntax === 'literal' || kind !== 'key')) return true;
  if (!isQuoted && isCode(assignment)) return false;
  const isGnuPgFingerprint = /^(?:0x)?(?:[\dA-F]{16}|[\dA-F]{40})$/.test(value);
  if (isGnuPgFingerprint && syntax !== 'literal' && /^keys?$|-keys?$/i.test(name)) return false;
  if (kind === 'key') return isSecretKey(assignment);
  if (isRandom(value.replace(/^(?:Bearer|Basic|Token) /, ''))) return true;
  // No program shows a message that it takes from `DB_PASSWORD="…"`.
  if (isMessage(value)) return syntax === 'literal' && kind === 'password' && /^[a-z][a-z ]+[a-z]$/.test(value);
  if (/^[\d.,_-]+$/.test(value)) return isSecretNumber(assignment);
  if (onlyNamesSecret(assignment)) return false;
  // A sentence stresses a word with `*` or `!`.
  const unstressed = syntax === 'prose' ? value.replace(/^\*+|[*!]+$/g, '') : value;
  return isMixed(unstressed) ? isSecretMix(assignment) : areSecretWords(assignment);
}

function isCode({ name, syntax, value, rest }: Assignment): boolean {
  // A constant in code has the form of a shell's assignment too: `TOKEN=load()`, `TOKEN=config.token`.
  if (syntax === 'literal') return isExpression(value, rest) && (/[([{]/.test(value) || mentionsSecret(value));
  if (isExpression(value, rest)) return true;
  if (!isIdentifier(value)) return false;
  if (syntax === 'code') return !/\d\d$/.test(value);
  // The last line of an object, such as `password: hashedPassword`, looks like YAML.
  return (
    name !== name.toUpperCase() &&
    wordsOf(value).length > 1 &&
    /(?:key$|pass|pwd|secret|token|auth|cred)\D*$/i.test(value)
  );
}

function isSecretKey({ name, syntax, value }: Assignment): boolean {
  return (
    isRandom(value) || (syntax === 'literal' && name.endsWith('_KEY') && isMixed(value) && /[!@#%^&*]/.test(value))
  );
}

/** A password may be a PIN. Under another name, a short number is a count or a limit. */
function isSecretNumber({ kind, syntax, value }: Assignment): boolean {
  if (kind === 'password') return syntax !== 'prose' || value.length >= 6;
  return kind === 'secret' && value.length >= 10;
}

/** Whether the value only names a secret, as in `password=password`, `apiKey: 'x-api-key'` and `token: 'NPM_TOKEN'`. */
function onlyNamesSecret({ name, kind, syntax, value, isQuoted }: Assignment): boolean {
  const letters = wordsOf(value).join('');
  if (!/^[\w.:-]+$/.test(value)) return false;
  if (wordsOf(name).join('').includes(letters) || /^[A-Z]+(?:_[A-Z]+)+$/.test(value)) return true;
  // People do choose `secret: 'my-secret'`.
  if (syntax === 'literal' || /\d/.test(value) || (isQuoted && /secret/i.test(name))) return false;
  if (kind !== 'password') return /(?:key|token|secret|credentials?|auth|tls)$/.test(letters);
  return /^(?:current|new|old)-password$/.test(value) || (value.includes('.') && mentionsSecret(value));
}

/**
 * Judges a value of letters with digits or symbols. Under a weaker name, it must be neither a variable nor a label like
 * `user-42`.
 */
function isSecretMix({ kind, syntax, value, isQuoted }: Assignment): boolean {
  if (kind === 'password' || (kind === 'secret' && (isQuoted || syntax === 'literal'))) return true;
  const isOneWord = /[a-z]\d|\d[a-z]/i.test(value) && !/[\s\\/()[\]{}<>]/.test(value);
  return isOneWord && (!isIdentifier(value) || /^[a-z]+\d\d+$/i.test(value));
}

function areSecretWords({ name, kind, syntax, value, isQuoted, rest }: Assignment): boolean {
  if (kind === 'ambiguous') return syntax === 'literal' && /token$/i.test(name) && value.length >= 8;
  if (syntax === 'prose') {
    const isPassphrase = /^[a-z]+(?:-[a-z]+){3,}$/.test(value) && !isMessage(value.replaceAll('-', ' '));
    const isLastWord = isQuoted && /^[a-z]{6,}$/.test(value) && /^[.,);} ]*$/.test(rest);
    return kind === 'password' && (isPassphrase || isLastWord);
  }
  if (isQuoted || syntax === 'literal') return kind === 'password' || value.length >= 6;
  const isType = /^(?:[A-Z][a-z]+){1,2}$/.test(value);
  return syntax === 'setting' && !isType && (kind === 'password' || value.length >= 12);
}
