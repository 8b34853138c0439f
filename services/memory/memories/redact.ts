import { redactSecrets } from '#contracts/secrets';
import { sha256 } from '#contracts/sha256';

const KEYS = ['id', 'externalId', 'thread'];

/** Redacts every string in what a caller sent: tags, sources and notes can hold a secret as well as the text can. */
export function redact<Value>(input: Value): { value: Value; redactions: number } {
  let redactions = 0;
  const walk = (value: unknown, key?: string): unknown => {
    if (typeof value === 'string') {
      const result = redactSecrets(value);
      redactions += result.redactions;
      // A redacted key gets a hash of the original, so that two different keys stay different.
      return result.redactions > 0 && KEYS.includes(key ?? '')
        ? `${result.text}:${sha256(value).slice(0, 12)}`
        : result.text;
    }
    if (Array.isArray(value)) return value.map((item) => walk(item));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, walk(item, name)]));
  };
  return { value: walk(input) as Value, redactions };
}
