import { redactSecrets } from '#contracts/secrets';

/** Returns the value as JSON, with secrets taken out of every text in it. */
export function redactedJson(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === 'string' ? redactSecrets(part).text : part));
}

/** Returns a copy of a JSON value, with secrets taken out of every text in it. */
export function redacted<Value extends object>(value: Value): Value {
  return JSON.parse(redactedJson(value)) as Value;
}
