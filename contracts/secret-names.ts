import { wordsOf } from './secret-values.ts';

/**
 * What a name says of its value.
 * - `password`: a person may have chosen it, so it can be plain words or digits.
 * - `secret`: it is a credential, usually a generated one.
 * - `ambiguous`: it may be one, as `token` may also be a parser's, and `pass` a compiler's.
 * - `key`: it is one only if it looks generated.
 */
export type NameKind = 'password' | 'secret' | 'ambiguous' | 'key';

/** Every name that has a kind holds one of these, so text without them is passed over quickly. */
export const NAME_HINT = /pass|pw|psk|secret|token|key|auth|cred|salt|pepper|_pat\b/gi;

/** A word of a name that means a password: `password`, `pgpassword`, `dbpass`. */
const PASSWORD =
  /(?:password|passwd|passphrase|passcode)$|^(?:pwd|psk|(?:db|ssh|store|key|require|bind|root)(?:pass|pw)|masterauth)$/;
/** A word of a name that means a credential: `secret`, `apikey`, `authtoken`. */
const SECRET = /secret$|(?:api|access|secret|private|auth|app)(?:key|token)$/;
/** Before "key", these make it a credential: `SIGNING_KEY`. */
const SECRET_KEY_OWNER =
  /^(?:api|access|secret|private|signing|encryption|account|license|master|app|auth|shared|preshared)$/;
/** Before "token", these make it a credential: `refreshToken`. */
const SECRET_TOKEN_OWNER = /^(?:api|access|secret|private|auth|bearer|refresh|bot|personal)$/;

/** Before a word such as "token", these usually make the name a count, a switch or a label: `MAX_TOKEN`. */
const HARMLESS_PREFIX =
  /^(?:max|min|num|is|has|use|show|hide|skip|allow|enable|disable|forgot|reset|change|invalid|wrong|existing|pull)$/;
/** Before "key", these make it no secret: `cache_key`. */
const HARMLESS_KEY_OWNER = /^(?:public|pub|publishable|cache|foreign|partition|sort|idempotency|host)$/;
/** After a word such as "password", these name something about a secret: `PASSWORD_FILE`. */
const HARMLESS_SUFFIX =
  /^(?:file|path|dir|url|uri|endpoint|name|ids?|ref|arn|type|length|size|count|limit|ttl|expiry|expires|timeout|header|field|label|prompt|hint|pattern|regexp?|policy|algorithm|version|prefix|env|var|chars|error|message|command|cmd|fingerprint|stdin)$/;
/**
 * After such a word, these only say which secret it is, or how it is written: `DB_PASSWORD_PROD`, `client-key-data`.
 */
const QUALIFIER =
  /^(?:prod|production|prd|live|dev|development|stag(?:e|ing)|stg|test|qa|uat|local|ci|old|new|admin|root|ro|rw|primary|secondary|replica|backup|confirm(?:ation)?|value|data|base|b|v|hex|plain|raw|string|\d+)$/;

/** Before "pass", these make it no password: `first_pass`, `proxy_pass`. */
const OTHER_KIND_OF_PASS = /^(?:first|second|last|single|multi|one|two|render|proxy|fastcgi|uwsgi|must|should|\d+)$/;

export function kindOfName(name: string): NameKind | undefined {
  // .NET names every assembly with one.
  if (/^publicKeyToken$/i.test(name)) return undefined;
  const words = wordsOf(name);
  for (let index = words.length - 1; index >= 0; index--) {
    const kind = kindOfWord(words[index]!, words[index - 1] ?? '', name);
    if (!kind) continue;
    const suffix = words.slice(index + 1);
    if (suffix.some((word) => HARMLESS_SUFFIX.test(word))) return undefined;
    if (kind === 'key' && HARMLESS_KEY_OWNER.test(words[index - 1] ?? '')) return undefined;
    if (kind !== 'key' && HARMLESS_PREFIX.test(words[index - 1] ?? '')) return 'ambiguous';
    if (suffix.every((word) => QUALIFIER.test(word))) return kind;
    return kind === 'password' || kind === 'secret' ? 'ambiguous' : 'key';
  }
  return undefined;
}

function kindOfWord(word: string, previous: string, name: string): NameKind | undefined {
  if (PASSWORD.test(word)) return 'password';
  if (SECRET.test(word)) return 'secret';
  if (word === 'pass' || word === 'pw')
    return previous && !OTHER_KIND_OF_PASS.test(previous) ? 'password' : 'ambiguous';
  if (word === 'key') return SECRET_KEY_OWNER.test(previous) ? 'secret' : 'key';
  if (word.endsWith('token'))
    return SECRET_TOKEN_OWNER.test(previous) || name === name.toUpperCase() ? 'secret' : 'ambiguous';
  if (/^(?:credentials?|creds|auth|passwords|secrets)$/.test(word)) return 'ambiguous';
  return /^(?:salt|pepper|pat|keys|tokens)$/.test(word) ? 'key' : undefined;
}
